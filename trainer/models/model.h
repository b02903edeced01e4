#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "trainer/data/batch.h"
#include "trainer/metrics/metric.h"
#include "trainer/nn/module.h"

namespace trainer {

struct Output {
  /// A scalar. Undefined for a batch without labels.
  torch::Tensor loss;
  /// The loss's share in a step's gradient: the number of rows for a mean over rows, and 1 for a sum.
  /// The loss of a batch of weight 0 is dropped.
  double weight = 0;
  /// Results by name, each [rows, ...].
  std::map<std::string, torch::Tensor> tensors;
};

/// A model sees one batch at a time, and never communicates with other ranks.
class Model : public Module {
 public:
  static constexpr Kind kKind{"model"};
  using Factory = FactoryOf<Model, const BuildContext&>;

  /// Computes the loss and updates the metrics, where the batch has labels.
  virtual Output forward(const Batch& batch) = 0;

  /// What `predict` writes: one JSON object for each row. By default, its row of each of the output's tensors.
  [[nodiscard]] virtual std::vector<Json> decode(const Batch& batch, const Output& output) const;

  [[nodiscard]] const std::vector<std::shared_ptr<Metric>>& metrics() const { return metrics_; }
  [[nodiscard]] Scores scores() const;
  void reset_metrics();

 protected:
  template <class Type>
  std::shared_ptr<Type> register_metric(std::shared_ptr<Type> metric) {
    metrics_.push_back(metric);
    return metric;
  }

 private:
  std::vector<std::shared_ptr<Metric>> metrics_;
};

void register_models(Registry& registry);

/// Returns `model.forward(batch)`, and turns whatever it throws into an `Error` that names the batch's rows.
[[nodiscard]] Output run_forward(Model& model, const Batch& batch);

}  // namespace trainer
