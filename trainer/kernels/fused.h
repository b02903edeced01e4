#pragma once

#include <torch/types.h>

#include <functional>
#include <string_view>
#include <vector>

#include "trainer/kernels/loops/loops.h"

namespace trainer {

using Tensors = std::vector<torch::Tensor>;

/// The result of a kernel's forward pass, and its backward function.
struct Fused {
  torch::Tensor result;
  /// The tensors that `backward` reads. It must not capture them: autograd frees them and detects in-place changes.
  Tensors saved;
  /// Maps the result's gradient, which is contiguous, to a gradient for each input.
  std::function<Tensors(const torch::Tensor& gradient, const Tensors& saved)> backward;
  bool has_second_derivatives = false;  ///< Autograd can record `backward`.
};

/// The start of the error message for a double backward through a kernel without `has_second_derivatives`.
inline constexpr std::string_view kNoSecondDerivatives = "the fast kernels have no second derivatives";

/// Runs `forward` without autograd, and records it as one differentiable operation on `inputs`.
[[nodiscard]] torch::Tensor fuse(const char* name, const Tensors& inputs, const std::function<Fused()>& forward);

/// The data pointer of a float tensor. Its rows must be contiguous.
[[nodiscard]] inline const float* const_data(const torch::Tensor& tensor) { return tensor.const_data_ptr<float>(); }
[[nodiscard]] inline float* mutable_data(const torch::Tensor& tensor) { return tensor.mutable_data_ptr<float>(); }
[[nodiscard]] inline InputRows input_rows(const torch::Tensor& matrix) {
  return {const_data(matrix), matrix.stride(0)};
}
[[nodiscard]] inline OutputRows output_rows(const torch::Tensor& matrix) {
  return {mutable_data(matrix), matrix.stride(0)};
}

/// The part of `rows` that begins at a row and a column.
template <class Value>
[[nodiscard]] RowsOf<Value> submatrix(RowsOf<Value> rows, int64_t row, int64_t column) {
  return {rows[row] + column, rows.stride};
}

[[nodiscard]] inline int64_t round_up_to_panel(int64_t size) {
  return (size + kWidestPanel - 1) / kWidestPanel * kWidestPanel;
}

}  // namespace trainer
