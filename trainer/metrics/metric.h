#pragma once

#include <map>
#include <string>

#include "trainer/base/api.h"
#include "trainer/data/batch.h"

namespace trainer {

using Scores = std::map<std::string, double>;

/// State that each rank accumulates locally, and that is merged once an epoch. A metric calls no collective.
class TRAINER_API Metric {
 public:
  virtual ~Metric() = default;

  /// Always has the same names, even before the first batch, so that they can be checked before training.
  [[nodiscard]] virtual Scores scores() const = 0;

  [[nodiscard]] virtual Json state() const = 0;
  /// Adds another instance's `state()` to this one.
  virtual void merge(const Json& state) = 0;
  virtual void clear() = 0;
};

/// A metric that a config adds to any model, in `model.metrics`.
class TRAINER_API OutputMetric : public Metric, public Component {  // NOLINT(misc-multiple-inheritance)
 public:
  static constexpr Kind kKind{"metric"};
  using Factory = FactoryOf<OutputMetric, const Vocabulary&>;

  /// Gets each batch that has labels, with the tensors of the model's output. Autograd is off.
  virtual void observe(const Batch& batch, const std::map<std::string, torch::Tensor>& outputs) = 0;
};

/// A metric whose state is a set of named sums. `Base` is `Metric` or `OutputMetric`.
template <class Base = Metric>
class TRAINER_API SummingMetric : public Base {
 public:
  [[nodiscard]] Json state() const final { return sums_; }

  void merge(const Json& state) final {
    for (const auto& [name, value] : state.items()) add(name, value);
  }

  void clear() final { sums_.clear(); }

 protected:
  void add(const std::string& name, double value) { sums_[name] += value; }
  [[nodiscard]] double sum(const std::string& name) const { return sums_.contains(name) ? sums_.at(name) : 0; }

  /// Returns 0 if `total` is 0.
  [[nodiscard]] static double ratio(double part, double total) { return total == 0 ? 0 : part / total; }

 private:
  std::map<std::string, double> sums_;
};

void register_metrics(Registry& registry);

}  // namespace trainer
