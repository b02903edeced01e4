#pragma once

#include <torch/types.h>

#include <vector>

namespace trainer {

/// float64 [tensors]: each tensor's L2 norm, on the tensors' device. `tensors` must not be empty.
[[nodiscard]] torch::Tensor norms_of(const std::vector<torch::Tensor>& tensors);

}  // namespace trainer
