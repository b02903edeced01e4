#pragma once

#include <torch/csrc/autograd/autograd.h>
#include <torch/utils.h>

#include "trainer/data/packed.h"
#include "trainer/kernels/fused.h"

namespace trainer::test {

using Kernel = std::function<torch::Tensor(const Tensors&)>;
using Lengths = std::vector<int64_t>;

/// The result, and then the gradient of each input.
inline Tensors results_of(const Kernel& kernel, Tensors inputs, torch::ScalarType type) {
  for (torch::Tensor& input : inputs) input = input.to(type).detach().set_requires_grad(true);
  torch::manual_seed(1);
  const torch::Tensor result = kernel(inputs);
  const torch::Tensor incoming = torch::arange(result.numel(), type).cos().view_as(result);
  Tensors results = torch::autograd::grad({result}, inputs, {incoming});
  results.insert(results.begin(), result.detach());
  return results;
}

inline std::shared_ptr<const Layout> layout_of(const Lengths& lengths) {
  return std::make_shared<const Layout>(lengths, torch::kCPU);
}

}  // namespace trainer::test
