#include "trainer/kernels/maxima.h"

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

/// Calls `visit(sequence, its tokens)` for each sequence that is not empty.
template <class Visitor>
void for_nonempty_sequences(const Layout& layout, const Visitor& visit) {
  constexpr int64_t kBlock = 32;
  const auto* starts = layout.starts.const_data_ptr<int64_t>();
  for_blocks(layout.size(), kBlock, [&](int64_t, Interval sequences) {
    for (int64_t i = sequences.begin; i < sequences.end; ++i) {
      const int64_t length = layout.lengths[static_cast<size_t>(i)];
      if (length > 0) visit(i, Interval{starts[i], starts[i] + length});
    }
  });
}

Tensors maxima_gradients(const Layout& layout, const torch::Tensor& gradient, const torch::Tensor& argmax) {
  const int64_t width = gradient.size(1);
  const torch::Tensor result = gradient.new_empty({layout.positions.numel(), width});
  const RowsOf<const int32_t> argmax_rows{argmax.const_data_ptr<int32_t>(), width};
  const InputRows source = input_rows(gradient);
  const OutputRows target = output_rows(result);
  for_nonempty_sequences(layout, [&](int64_t i, Interval tokens) {
    std::fill(target[tokens.begin], target[tokens.end], 0.0F);
    for (int64_t column = 0; column < width; ++column) target[argmax_rows[i][column]][column] = source[i][column];
  });
  return {result};
}

}  // namespace

torch::Tensor sequence_maxima(const Packed& input) {
  const Layout& layout = *input.layout;
  const int64_t width = input.values.size(1);
  if (!suits_loops(input.values)) {
    return input.values.new_zeros({layout.size(), width})
        .scatter_reduce(0, layout.sequences.unsqueeze(1).expand_as(input.values), input.values, "amax",
                        /*include_self=*/false);
  }
  return fuse("amax", {input.values}, [&] {
    const torch::Tensor values = input.values.contiguous();
    const torch::Tensor maxima = values.new_zeros({layout.size(), width});
    const torch::Tensor argmax = torch::empty(maxima.sizes(), torch::kInt32);
    const InputRows source{const_data(values), width};
    const OutputRows target = output_rows(maxima);
    const RowsOf<int32_t> argmax_rows{argmax.mutable_data_ptr<int32_t>(), width};
    for_nonempty_sequences(
        layout, [&](int64_t i, Interval tokens) { loops().column_maxima(source, tokens, target[i], argmax_rows[i]); });
    return Fused{maxima, {argmax}, [kept = input.layout](const torch::Tensor& gradient, const Tensors& saved) {
                   return maxima_gradients(*kept, gradient, saved[0]);
                 }};
  });
}

}  // namespace trainer
