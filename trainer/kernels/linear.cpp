#include "trainer/kernels/linear.h"

#include <ATen/Parallel.h>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

MatrixView view_of(const torch::Tensor& matrix) {
  return {const_data(matrix), matrix.size(0), matrix.size(1), matrix.stride(0), matrix.stride(1)};
}

/// `left` times `right`, plus `bias`. If `packed` is not null, it holds the values, and `right` (with strides of 0)
/// gives only the shape.
torch::Tensor parallel_matmul(const MatrixView& left, const MatrixView& right, const float* bias = nullptr,
                              const float* packed = nullptr) {
  // Each block of rows repacks its columns of `right`, so use only as many blocks as load balancing needs.
  constexpr int64_t kTasksPerThread = 4;
  constexpr int64_t kRowMultiple = 24;
  const int64_t columns = loops().product_columns;
  const int64_t column_parts = block_count(right.columns, columns);
  const int64_t wanted = block_count(kTasksPerThread * at::get_num_threads(), column_parts);
  const int64_t rows = kRowMultiple * block_count(left.rows, wanted * kRowMultiple);
  torch::Tensor result = torch::empty({left.rows, right.columns}, torch::kFloat32);
  const OutputRows all = output_rows(result);
  for_blocks(block_count(left.rows, rows) * column_parts, 1, [&](int64_t task, Interval) {
    const int64_t row = task / column_parts * rows;
    const int64_t column = task % column_parts * columns;
    loops().multiply(left.part({row, std::min(row + rows, left.rows)}, {0, left.columns}),
                     right.part({0, right.rows}, {column, std::min(column + columns, right.columns)}),
                     packed == nullptr ? nullptr : packed + (column * right.rows),
                     bias == nullptr ? nullptr : bias + column, submatrix(all, row, column),
                     thread_scratch(kProductDepth * (columns + kWidestPanel)));
  });
  return result;
}

bool loops_beat_blas() {
#ifdef __x86_64__
  const bool is_amd = __builtin_cpu_is("amd");
  return is_amd && &loops() != &portable::loops();
#else
  return false;
#endif
}

torch::Tensor unpacked_linear(const torch::Tensor& input, const torch::Tensor& weight, const torch::Tensor& bias = {}) {
  const bool suits = input.dim() == 2 && suits_loops(input) && suits_loops(weight) && loops_beat_blas();
  return suits ? linear_in_loops(input, weight, bias) : torch::linear(input, weight, bias);
}

torch::Tensor packed_linear(const torch::Tensor& input, const PackedWeight& weight, const torch::Tensor& bias) {
  const int64_t inputs = weight.values.size(1);
  TORCH_CHECK(input.dim() == 2 && input.size(1) == inputs && (!bias.defined() || bias.numel() == weight.outputs),
              "a linear map of [", weight.outputs, ", ", inputs, "] does not fit its bias or the input ",
              input.sizes());
  if (input.size(0) == 0) return input.new_empty({0, weight.outputs});
  const torch::Tensor added = bias.defined() ? bias.contiguous() : bias;
  const float* packed = const_data(weight.values);
  return parallel_matmul(view_of(input), {packed, inputs, weight.outputs, 0, 0},
                         bias.defined() ? const_data(added) : nullptr, packed);
}

}  // namespace

PackedWeight pack_weight(const torch::Tensor& weight) {
  const int64_t columns = loops().product_columns;
  const MatrixView right = view_of(weight).transposed();
  const torch::Tensor values = weight.new_empty({block_count(right.columns, columns), right.rows, columns});
  const OutputRows blocks = output_rows(values);
  for_blocks(right.columns, columns,
             [&](int64_t block, Interval part) { loops().pack(right.part({0, right.rows}, part), blocks[block]); });
  return {values, right.columns};
}

torch::Tensor linear(const torch::Tensor& input, const LinearMap& map) {
  torch::Tensor output =
      map.weight.defined() ? unpacked_linear(input, map.weight, map.bias) : packed_linear(input, map.packed, map.bias);
  if (map.down.empty()) return output;
  Tensors reduced;
  for (const torch::Tensor& down : map.dropout > 0 ? map.down : Tensors{torch::cat(map.down)}) {
    reduced.push_back(torch::linear(drop_out(input, map.dropout), down));
  }
  return output.addmm_(torch::cat(reduced, 1), map.up.t().to(output.dtype()));
}

torch::Tensor linear_in_loops(const torch::Tensor& input, const torch::Tensor& weight, const torch::Tensor& bias) {
  TORCH_CHECK(input.size(1) == weight.size(1) && (!bias.defined() || bias.numel() == weight.size(0)),
              "a linear map of ", weight.sizes(), " does not fit its bias or the input ", input.sizes());
  Tensors inputs = {input, weight};
  if (bias.defined()) inputs.push_back(bias.contiguous());
  return fuse("linear", inputs, [&] {
    // A frozen weight needs no gradient, so the input need not be kept.
    const Tensors saved = {weight.requires_grad() ? input : torch::Tensor(),
                           input.requires_grad() ? weight : torch::Tensor()};
    const auto backward = [count = inputs.size(), needs_bias_grad = bias.defined() && bias.requires_grad()](
                              const torch::Tensor& gradient, const Tensors& kept) {
      Tensors results(count);
      if (kept[1].defined()) results[0] = parallel_matmul(view_of(gradient), view_of(kept[1]));
      if (kept[0].defined()) results[1] = parallel_matmul(view_of(gradient).transposed(), view_of(kept[0]));
      if (needs_bias_grad) results[2] = gradient.sum(0);
      return results;
    };
    return Fused{
        parallel_matmul(view_of(input), view_of(weight).transposed(), bias.defined() ? const_data(inputs[2]) : nullptr),
        saved, backward};
  });
}

}  // namespace trainer
