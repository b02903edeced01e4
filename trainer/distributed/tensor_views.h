#pragma once

#include <torch/types.h>

// Views through which tensors of any type and layout can be summed, sent and written to.
namespace trainer {

/// A complex tensor as its pairs of real numbers, and any other as it is.
[[nodiscard]] inline torch::Tensor as_real(const torch::Tensor& tensor) {
  return tensor.is_complex() ? torch::view_as_real(tensor.resolve_conj()) : tensor;
}

/// `values`, without the repetitions along the dimensions in which `layout` is expanded.
[[nodiscard]] inline torch::Tensor without_repeats(torch::Tensor values, const torch::Tensor& layout) {
  for (int64_t dim = 0; dim < layout.dim(); ++dim) {
    if (layout.stride(dim) == 0 && layout.size(dim) > 1) values = values.narrow(dim, 0, 1);
  }
  return values;
}

/// Like `copy_`, but also accepts an expanded target. The shapes must be equal.
inline void copy_values(const torch::Tensor& target, const torch::Tensor& source) {
  without_repeats(target.detach(), target).copy_(without_repeats(source.detach(), target));
}

/// uint8 [bytes]. It shares the memory of a tensor that is contiguous.
[[nodiscard]] inline torch::Tensor bytes_of(const torch::Tensor& tensor) {
  const torch::Tensor values = tensor.detach().resolve_conj().contiguous();
  return values.as_strided({values.numel()}, {1}).view(torch::kUInt8);
}

}  // namespace trainer
