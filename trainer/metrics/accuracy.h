#pragma once

#include <torch/types.h>

#include "trainer/base/api.h"
#include "trainer/metrics/metric.h"

namespace trainer {

/// The fraction of rows whose label has one of their `top_k` highest scores.
class TRAINER_API Accuracy final : public Metric {
 public:
  explicit Accuracy(std::string name = "accuracy", int64_t top_k = 1) : name_(std::move(name)), top_k_(top_k) {}

  /// `logits` is [rows, classes] and `labels` is [rows].
  void update(const torch::Tensor& logits, const torch::Tensor& labels);

  [[nodiscard]] Scores scores() const override;
  [[nodiscard]] Json state() const override;
  void merge(const Json& state) override;
  void clear() override;

 private:
  std::string name_;
  int64_t top_k_;
  torch::Tensor correct_ = torch::zeros({}, torch::kInt64);  ///< On the device, to avoid a host synchronization.
  int64_t total_ = 0;
};

}  // namespace trainer
