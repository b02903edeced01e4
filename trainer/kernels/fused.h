#pragma once

#include <torch/types.h>

#include <functional>
#include <string_view>
#include <vector>

#include "trainer/kernels/loops/loops.h"

namespace trainer {

using Tensors = std::vector<torch::Tensor>;

/// What a kernel's forward pass gives.
struct Fused {
  torch::Tensor result;
  /// What `backward` reads. It gets them from autograd, which frees them and notices changes, so it captures none.
  Tensors saved;
  /// From the result's contiguous gradient to one for each input.
  std::function<Tensors(const torch::Tensor& gradient, const Tensors& saved)> backward;
};

/// Runs `forward` without autograd, and records it as one differentiable operation on `inputs`.
[[nodiscard]] torch::Tensor fuse(const char* name, const Tensors& inputs, const std::function<Fused()>& forward);

/// Whether an autograd node of this name is a model's own function, whose forward pass shows as other operations.
[[nodiscard]] bool is_custom_function(std::string_view node);

/// The memory of a tensor of floats. Its rows must be contiguous.
[[nodiscard]] inline const float* values_of(const torch::Tensor& tensor) { return tensor.const_data_ptr<float>(); }
[[nodiscard]] inline float* memory_of(const torch::Tensor& tensor) { return tensor.mutable_data_ptr<float>(); }
[[nodiscard]] inline InputRows input_rows(const torch::Tensor& matrix) { return {values_of(matrix), matrix.stride(0)}; }
[[nodiscard]] inline OutputRows output_rows(const torch::Tensor& matrix) {
  return {memory_of(matrix), matrix.stride(0)};
}

/// The part of `rows` that begins at a row and a column.
template <class Value>
[[nodiscard]] RowsOf<Value> corner(RowsOf<Value> rows, int64_t row, int64_t column) {
  return {rows[row] + column, rows.stride};
}

[[nodiscard]] inline int64_t in_whole_panels(int64_t size) {
  return (size + kWidestPanel - 1) / kWidestPanel * kWidestPanel;
}

}  // namespace trainer
