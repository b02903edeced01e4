#pragma once

#include "trainer/kernels/fused.h"

namespace trainer {

/// A weight matrix prepacked in the order in which `Loops::multiply` reads it. It gets no gradient.
struct PackedWeight {
  torch::Tensor values = {};  ///< [blocks of outputs, inputs, `product_columns`]
  int64_t outputs = 0;
};

[[nodiscard]] PackedWeight pack_weight(const torch::Tensor& weight);

/// A linear map, with an optional low-rank update as in LoRA.
struct LinearMap {
  torch::Tensor weight;     ///< [outputs, inputs]
  torch::Tensor bias = {};  ///< [outputs], or undefined.
  Tensors down = {};        ///< Each is [rank, inputs], and draws its own dropout mask for the input.
  torch::Tensor up = {};    ///< [outputs, the sum of the ranks]
  double dropout = 0;
  PackedWeight packed = {};  ///< Used if `weight` is undefined.
};

/// From [rows, inputs] to [rows, outputs].
[[nodiscard]] torch::Tensor linear(const torch::Tensor& input, const LinearMap& map);

/// `torch::linear` of matrices that `suits_loops`. A row's result depends on neither the other rows nor the threads.
/// `linear` uses it on AMD's processors, for which libtorch's BLAS is not tuned.
[[nodiscard]] torch::Tensor linear_in_loops(const torch::Tensor& input, const torch::Tensor& weight,
                                            const torch::Tensor& bias);

}  // namespace trainer
