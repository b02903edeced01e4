#pragma once

#include <torch/types.h>

#include "trainer/base/json.h"

namespace trainer {

/// How often each index has occurred. The counts stay on the indices' device, so adding needs no host synchronization.
class Counts {
 public:
  explicit Counts(int64_t size) : counts_(torch::zeros({size}, torch::kInt64)) {}

  /// `indices` and `increments` are int64, of the same shape.
  void add(const torch::Tensor& indices, const torch::Tensor& increments) {
    counts_ = counts_.to(indices.device()).index_add(0, indices.flatten(), increments.flatten());
  }

  /// int64 [size], on the CPU.
  [[nodiscard]] torch::Tensor on_host() const { return counts_.cpu(); }

  [[nodiscard]] Json state() const {
    const torch::Tensor host = on_host();
    return std::vector(host.const_data_ptr<int64_t>(), host.const_data_ptr<int64_t>() + host.numel());
  }
  void merge(const Json& state) { counts_ = on_host() + torch::tensor(state.get<std::vector<int64_t>>()); }
  void clear() { counts_ = torch::zeros({counts_.size(0)}, torch::kInt64); }

 private:
  torch::Tensor counts_;
};

/// F1 in float64, from counts of the same shape. It is 0 where the predicted and gold counts are both 0.
[[nodiscard]] inline torch::Tensor f1_of(const torch::Tensor& true_positives, const torch::Tensor& predicted,
                                         const torch::Tensor& gold) {
  return 2 * true_positives.to(torch::kFloat64) / (predicted + gold).clamp_min(1);
}

}  // namespace trainer
