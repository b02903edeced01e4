#pragma once

#include <torch/types.h>
#include <torch/utils.h>

#include <utility>
#include <vector>

namespace trainer {

/// A copy of some tensors' values, to put back later.
class SavedValues {
 public:
  explicit SavedValues(const std::vector<torch::Tensor>& tensors) {
    for (const torch::Tensor& tensor : tensors) saved_.emplace_back(tensor, tensor.detach().clone());
  }

  void restore() const {
    const torch::NoGradGuard no_grad;
    for (const auto& [tensor, values] : saved_) tensor.copy_(values);
  }

 private:
  std::vector<std::pair<torch::Tensor, torch::Tensor>> saved_;
};

}  // namespace trainer
