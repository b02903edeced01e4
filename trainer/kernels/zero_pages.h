#pragma once

#include <torch/types.h>

// Large zero tensors in which few values are ever written. The OS maps every unwritten page to its shared zero page,
// so those pages take no memory, and reading them hits the cache.
namespace trainer {

/// As `torch::zeros_like`, to which it falls back for a tensor that is small, not contiguous or not on the CPU.
[[nodiscard]] torch::Tensor lazy_zeros_like(const torch::Tensor& tensor);

/// Float32 zeros on the CPU, for a tensor that each step allocates. It reuses the pages of an earlier tensor that has
/// been freed, since mapping them again would cost as much as filling them.
[[nodiscard]] torch::Tensor recycled_zeros(torch::IntArrayRef shape);

}  // namespace trainer
