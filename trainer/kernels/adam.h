#pragma once

#include <torch/types.h>

#include <array>
#include <cmath>
#include <vector>

namespace trainer {

/// One step of PyTorch's Adam, or of its AdamW if the decay is `decoupled`.
struct AdamRule {
  int64_t steps = 1;  ///< With this one.
  double rate = 0;
  std::array<double, 2> betas = {};
  double epsilon = 0;
  double weight_decay = 0;
  bool decoupled = false;
  double late_decay = 0;  ///< This much of each weight is taken from it afterwards.

  [[nodiscard]] double mean_correction() const { return 1 - std::pow(betas[0], steps); }
  [[nodiscard]] double root_correction() const { return std::sqrt(1 - std::pow(betas[1], steps)); }
};

/// Parameters of one type that have gradients, and their moments.
struct AdamTensors {
  std::vector<torch::Tensor> parameters;
  std::vector<torch::Tensor> means;
  std::vector<torch::Tensor> squares;
  std::vector<torch::Tensor> largest_squares;  ///< Only for AMSGrad.
};

/// Scales the gradients, updates the moments and moves the parameters, in one pass. Autograd must be off.
void take_adam_step(const AdamRule& rule, const AdamTensors& tensors, double gradient_scale);

}  // namespace trainer
