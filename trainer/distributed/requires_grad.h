#pragma once

#include <torch/types.h>

#include <vector>

namespace trainer {

/// Sets `requires_grad` on all of `parameters` for its lifetime. Only such a tensor has a gradient accumulator, and one
/// that is frozen now may be unfrozen later, or on another rank.
class RequiresGradGuard {
 public:
  explicit RequiresGradGuard(const std::vector<torch::Tensor>& parameters) {
    for (const torch::Tensor& parameter : parameters) {
      if (!parameter.requires_grad()) frozen_.push_back(parameter.set_requires_grad(true));
    }
  }
  RequiresGradGuard(const RequiresGradGuard&) = delete;
  RequiresGradGuard& operator=(const RequiresGradGuard&) = delete;
  ~RequiresGradGuard() {
    for (const torch::Tensor& parameter : frozen_) parameter.set_requires_grad(false);
  }

 private:
  std::vector<torch::Tensor> frozen_;
};

}  // namespace trainer
