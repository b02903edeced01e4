#pragma once

#include <torch/types.h>

#include "trainer/metrics/metric.h"

namespace trainer {

/// "rmse", "pearson" and "spearman". A correlation is 0 where either side is constant. Spearman's cannot be computed
/// from running sums, so the state holds each row's predicted and gold value.
class RegressionScores final : public Metric {
 public:
  /// Both are float32 [rows].
  void update(const torch::Tensor& predicted, const torch::Tensor& gold);

  [[nodiscard]] Scores scores() const override;
  [[nodiscard]] Json state() const override;
  void merge(const Json& state) override;
  void clear() override { parts_.clear(); }

 private:
  /// float64 [rows, 2], on the CPU.
  [[nodiscard]] torch::Tensor pairs() const;

  std::vector<torch::Tensor> parts_;  ///< Each [rows, 2]. They stay on their device, to avoid a host synchronization.
};

}  // namespace trainer
