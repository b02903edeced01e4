#include "trainer/kernels/rotary.h"

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

torch::Tensor rotated(const torch::Tensor& rows, const torch::Tensor& angles, float direction) {
  constexpr int64_t kBlock = 32;
  const int64_t heads = 2 * rows.size(1) / (3 * angles.size(1));
  torch::Tensor output = torch::empty_like(rows);
  const InputRows source{const_data(rows), rows.size(1)};
  const OutputRows target = output_rows(output);
  for_blocks(rows.size(0), kBlock, [&](int64_t, Interval part) {
    loops().rotate(source, input_rows(angles), heads, direction, target, part);
  });
  return output;
}

}  // namespace

torch::Tensor rotary_angles(const torch::Tensor& positions, int64_t head_width, double theta) {
  const torch::Tensor exponents =
      torch::arange(0, head_width, 2, positions.options().dtype(torch::kFloat32)) / head_width;
  const torch::Tensor angles = positions.unsqueeze(1) * torch::pow(theta, exponents).reciprocal();
  return torch::cat({angles.cos(), angles.sin()}, 1);
}

torch::Tensor rotate_queries_and_keys(const torch::Tensor& projections, const torch::Tensor& angles) {
  if (suits_loops(projections)) {
    return fuse("rotate", {projections}, [&] {
      return Fused{
          rotated(projections.contiguous(), angles, 1),
          {angles},
          [](const torch::Tensor& gradient, const Tensors& saved) { return Tensors{rotated(gradient, saved[0], -1)}; }};
    });
  }
  const int64_t width = projections.size(1) / 3;
  const Tensors parts = projections.split_with_sizes({2 * width, width}, 1);
  const Tensors halves = parts[0].unflatten(1, {2 * width / angles.size(1), angles.size(1)}).chunk(2, 2);
  const Tensors cos_sin = angles.unsqueeze(1).chunk(2, 2);
  const torch::Tensor rotated_heads = torch::cat(
      {(halves[0] * cos_sin[0]) - (halves[1] * cos_sin[1]), (halves[1] * cos_sin[0]) + (halves[0] * cos_sin[1])}, 2);
  return torch::cat({rotated_heads.flatten(1).to(projections.dtype()), parts[1]}, 1);
}

}  // namespace trainer
