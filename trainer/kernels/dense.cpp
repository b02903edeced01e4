#include "trainer/kernels/dense.h"

#include "trainer/kernels/choice.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

/// Each block of rows has its own sums over the rows, so their order does not depend on the threads.
constexpr int64_t kRowBlock = 32;

torch::Tensor block_sums(const torch::Tensor& matrix, int64_t parts) {
  return torch::zeros({block_count(matrix.size(0), kRowBlock), parts * matrix.size(1)}, matrix.options());
}

Tensors gelu_gradients(const torch::Tensor& gradient, const Tensors& saved) {
  const torch::Tensor to_product = torch::empty_like(gradient);
  const torch::Tensor sums = block_sums(gradient, 1);
  for_blocks(gradient.size(0), kRowBlock, [&](int64_t block, Interval rows) {
    loops().gelu_backward(input_rows(saved[0]), values_of(saved[1]), input_rows(gradient), output_rows(to_product),
                          output_rows(sums)[block], rows);
  });
  return {to_product, sums.sum(0)};
}

/// `saved` has the gain, the standardized rows and their inverse deviations.
NormProblem norm_problem(const DropMask& mask, const Tensors& saved) {
  return {saved[0].numel(), mask, values_of(saved[0]), memory_of(saved[1]), memory_of(saved[2])};
}

Tensors norm_gradients(const NormProblem& problem, const torch::Tensor& gradient) {
  const torch::Tensor to_product = torch::empty_like(gradient);
  const torch::Tensor to_residual = torch::empty_like(gradient);
  const torch::Tensor sums = block_sums(gradient, 3);
  for_blocks(gradient.size(0), kRowBlock, [&](int64_t block, Interval rows) {
    loops().norm_backward(problem, values_of(gradient), memory_of(to_product), memory_of(to_residual),
                          output_rows(sums)[block], rows);
  });
  const Tensors parts = sums.sum(0).chunk(3);
  return {parts[1], parts[2], parts[0], to_product, to_residual};
}

}  // namespace

torch::Tensor linear_gelu(const torch::Tensor& input, const Affine& linear) {
  if (!suits_loops(input)) return torch::gelu(torch::linear(input, linear.weight, linear.bias));
  const torch::Tensor product = torch::linear(input, linear.weight);
  return fuse("gelu", {product, linear.bias}, [&] {
    const torch::Tensor output = torch::empty_like(product);
    const float* bias = values_of(linear.bias);
    for_blocks(product.size(0), kRowBlock,
               [&](int64_t, Interval rows) { loops().gelu(input_rows(product), bias, output_rows(output), rows); });
    return Fused{output, {product, linear.bias}, gelu_gradients};
  });
}

torch::Tensor linear_add_norm(const torch::Tensor& input, const Affine& linear, double dropout,
                              const torch::Tensor& residual, const Affine& norm, double epsilon) {
  if (!suits_loops(input)) {
    const torch::Tensor sum =
        torch::dropout(torch::linear(input, linear.weight, linear.bias), dropout, true) + residual;
    return torch::layer_norm(sum, norm.weight.sizes(), norm.weight, norm.bias, epsilon);
  }
  const torch::Tensor product = torch::linear(input, linear.weight);
  return fuse("layer_norm", {norm.weight, norm.bias, linear.bias, product, residual}, [&] {
    const Tensors saved = {norm.weight, torch::empty_like(product), product.new_empty({product.size(0)})};
    const NormProblem problem = norm_problem(draw_mask(dropout), saved);
    const torch::Tensor added = residual.contiguous();
    const torch::Tensor output = torch::empty_like(product);
    const float* bias = values_of(linear.bias);
    const float* shift = values_of(norm.bias);
    for_blocks(product.size(0), kRowBlock, [&](int64_t, Interval rows) {
      loops().norm(problem, values_of(product), bias, values_of(added), shift, static_cast<float>(epsilon),
                   memory_of(output), rows);
    });
    return Fused{output, saved, [mask = problem.mask](const torch::Tensor& gradient, const Tensors& kept) {
                   return norm_gradients(norm_problem(mask, kept), gradient);
                 }};
  });
}

}  // namespace trainer
