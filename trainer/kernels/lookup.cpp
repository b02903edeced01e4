#include "trainer/kernels/lookup.h"

#include <algorithm>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/zero_pages.h"

namespace trainer {
namespace {

torch::Tensor table_gradient(const torch::Tensor& gradient, const torch::Tensor& ids, int64_t rows,
                             int64_t padding_index) {
  if (at::GradMode::is_enabled()) return torch::embedding_dense_backward(gradient, ids, rows, padding_index, false);
  const int64_t width = gradient.size(-1);
  torch::Tensor result = recycled_zeros({rows, width});
  const InputRows source{const_data(gradient), width};
  const OutputRows target = output_rows(result);
  const torch::Tensor flat = ids.to(torch::kInt64).contiguous();
  for (int64_t token = 0; token < flat.numel(); ++token) {
    const int64_t id = flat.const_data_ptr<int64_t>()[token];
    if (id != padding_index) std::transform(source[token], source[token + 1], target[id], target[id], std::plus());
  }
  return result;
}

}  // namespace

torch::Tensor look_up(const torch::Tensor& table, const torch::Tensor& ids, int64_t padding_index) {
  // Each id may cost a page fault, which takes about as long as processing this many values of a dense gradient.
  constexpr int64_t kValuesPerFault = 4096;
  if (!suits_loops(table) || !table.requires_grad() || ids.numel() * kValuesPerFault > table.numel()) {
    return torch::embedding(table, ids, padding_index);
  }
  return fuse("embedding", {table, ids}, [&] {
    const auto backward = [rows = table.size(0), padding_index](const torch::Tensor& gradient, const Tensors& saved) {
      return Tensors{table_gradient(gradient, saved[0], rows, padding_index), {}};
    };
    return Fused{torch::embedding(table, ids), {ids}, backward, /*has_second_derivatives=*/true};
  });
}

}  // namespace trainer
