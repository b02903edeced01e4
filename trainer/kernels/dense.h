#pragma once

#include "trainer/kernels/linear.h"

// A linear layer fused with the operations after it in a transformer. Inputs are [rows, width]; maps must have a bias.
namespace trainer {

/// The parameters of a layer norm.
struct Affine {
  const torch::Tensor& weight;
  const torch::Tensor& bias;
};

/// gelu(linear(input))
[[nodiscard]] torch::Tensor linear_gelu(const torch::Tensor& input, const LinearMap& map);

/// gelu(first half) * second half
[[nodiscard]] torch::Tensor gated_gelu(const torch::Tensor& input);

/// norm(dropout(linear(input)) + residual)
[[nodiscard]] torch::Tensor linear_add_norm(const torch::Tensor& input, const LinearMap& map, double dropout,
                                            const torch::Tensor& residual, const Affine& norm, double epsilon);

}  // namespace trainer
