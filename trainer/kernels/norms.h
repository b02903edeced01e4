#pragma once

#include <torch/types.h>

#include <vector>

namespace trainer {

/// float64 [tensors]: the L2 norm of each, on their device. There must be at least one.
[[nodiscard]] torch::Tensor norms_of(const std::vector<torch::Tensor>& tensors);

}  // namespace trainer
