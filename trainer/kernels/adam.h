#pragma once

#include <torch/types.h>

#include <array>
#include <cmath>
#include <vector>

namespace trainer {

/// One step of PyTorch's Adam, or of its AdamW if the decay is `decoupled`.
struct AdamRule {
  int64_t steps = 1;  ///< The number of updates, including this one.
  double rate = 0;
  std::array<double, 2> betas = {};
  double epsilon = 0;
  double weight_decay = 0;
  bool decoupled = false;
  double late_decay = 0;  ///< Weight decay after the update: each weight loses this fraction.

  [[nodiscard]] double bias_correction1() const { return 1 - std::pow(betas[0], steps); }
  [[nodiscard]] double bias_correction2_sqrt() const { return std::sqrt(1 - std::pow(betas[1], steps)); }
};

/// Parameters of one dtype that have gradients, and their moments.
struct AdamTensors {
  std::vector<torch::Tensor> parameters;
  std::vector<torch::Tensor> exp_avgs;
  std::vector<torch::Tensor> exp_avg_sqs;
  std::vector<torch::Tensor> max_exp_avg_sqs;  ///< Only for AMSGrad.
};

/// Scales the gradients, and updates the moments and the parameters, in one pass. Autograd must be off.
void take_adam_step(const AdamRule& rule, const AdamTensors& tensors, double gradient_scale);

}  // namespace trainer
