#pragma once

#include <map>
#include <string>

#include "trainer/data/batch.h"

namespace trainer {

using Scores = std::map<std::string, double>;

/// State that each rank gathers by itself, and that is merged once an epoch. A metric never communicates.
class Metric {
 public:
  virtual ~Metric() = default;

  /// Has the same names whatever has been seen, so that they can be checked before training.
  [[nodiscard]] virtual Scores scores() const = 0;

  [[nodiscard]] virtual Json state() const = 0;
  /// Adds what another instance has seen, given its `state()`.
  virtual void merge(const Json& state) = 0;
  virtual void clear() = 0;
};

/// A metric that a config adds to any model, in `model.metrics`.
class OutputMetric : public Metric, public Component {  // NOLINT(misc-multiple-inheritance)
 public:
  static constexpr Kind kKind{"metric"};
  using Factory = FactoryOf<OutputMetric, const Vocabulary&>;

  /// Gets each batch that has labels, with the tensors of the model's output. Autograd is off.
  virtual void observe(const Batch& batch, const std::map<std::string, torch::Tensor>& outputs) = 0;
};

/// Sums by name, which are all the state that most metrics need. `Base` is `Metric` or `OutputMetric`.
template <class Base = Metric>
class SummingMetric : public Base {
 public:
  [[nodiscard]] Json state() const final { return sums_; }

  void merge(const Json& state) final {
    for (const auto& [name, value] : state.items()) add(name, value);
  }

  void clear() final { sums_.clear(); }

 protected:
  void add(const std::string& name, double value) { sums_[name] += value; }
  [[nodiscard]] double sum(const std::string& name) const { return sums_.contains(name) ? sums_.at(name) : 0; }

  /// 0 where the denominator is.
  [[nodiscard]] static double ratio(double part, double whole) { return whole == 0 ? 0 : part / whole; }

 private:
  std::map<std::string, double> sums_;
};

void register_metrics(Registry& registry);

}  // namespace trainer
