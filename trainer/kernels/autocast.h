#pragma once

#include <torch/types.h>

#include <optional>

#include "trainer/kernels/fused.h"

namespace trainer {

/// The dtype in which this thread's matrix multiplications on `device` run, if autocast is on.
[[nodiscard]] std::optional<torch::Dtype> autocast_type(torch::Device device);

/// A scope guard that runs this thread's matrix multiplications on `device` in `type`. `nullopt` disables autocast.
class Autocast {
 public:
  Autocast(torch::Device device, std::optional<torch::Dtype> type);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  torch::Device device_;
  std::optional<torch::Dtype> outer_type_;
};

/// Concatenates each group of weights or biases along its first dimension, for use in `torch::linear`. Under autocast
/// the results are also cast to its dtype, with one kernel launch for all tensors instead of one each.
[[nodiscard]] Tensors join_weights(const std::vector<Tensors>& groups);

}  // namespace trainer
