#pragma once

#include <torch/types.h>

#include <functional>
#include <vector>

namespace trainer {

/// Gives float64 [tensors]: the L2 norm of each, on their device. The list must not be empty.
using NormFunction = std::function<torch::Tensor(const std::vector<torch::Tensor>&)>;

[[nodiscard]] inline torch::Tensor foreach_norms(const std::vector<torch::Tensor>& tensors) {
  return torch::stack(torch::_foreach_norm(tensors)).to(torch::kFloat64);
}

}  // namespace trainer
