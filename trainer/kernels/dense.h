#pragma once

#include <torch/types.h>

// A linear map, with what follows it in a transformer. Inputs are [rows, width].
namespace trainer {

/// The parameters of a linear map or of a layer norm.
struct Affine {
  const torch::Tensor& weight;
  const torch::Tensor& bias;
};

/// gelu(linear(input))
[[nodiscard]] torch::Tensor linear_gelu(const torch::Tensor& input, const Affine& linear);

/// norm(dropout(linear(input)) + residual)
[[nodiscard]] torch::Tensor linear_add_norm(const torch::Tensor& input, const Affine& linear, double dropout,
                                            const torch::Tensor& residual, const Affine& norm, double epsilon);

}  // namespace trainer
