#include "trainer/kernels/norms.h"

#include <cmath>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

/// The blocks of all tensors share one parallel region, since most tensors are too small to amortize their own.
std::vector<double> norms_in_loops(const std::vector<torch::Tensor>& tensors) {
  constexpr int64_t kBlock = 32768;
  struct Block {
    size_t tensor;
    Interval values;
    double sum = 0;
  };
  std::vector<torch::Tensor> dense;
  std::vector<Block> blocks;
  for (const torch::Tensor& tensor : tensors) {
    for (int64_t first = 0; first < tensor.numel(); first += kBlock) {
      blocks.push_back({dense.size(), {first, std::min(first + kBlock, tensor.numel())}});
    }
    dense.push_back(tensor.contiguous());
  }
  for_blocks(std::ssize(blocks), 1, [&](int64_t index, Interval) {
    Block& block = blocks[static_cast<size_t>(index)];
    block.sum = loops().sum_of_squares(const_data(dense[block.tensor]), block.values);
  });
  std::vector<double> norms(tensors.size());
  for (const Block& block : blocks) norms[block.tensor] += block.sum;
  for (double& norm : norms) norm = std::sqrt(norm);
  return norms;
}

}  // namespace

torch::Tensor norms_of(const std::vector<torch::Tensor>& tensors) {
  if (!std::ranges::all_of(tensors, suits_loops)) {
    return torch::stack(torch::_foreach_norm(tensors)).to(torch::kFloat64);
  }
  return torch::tensor(norms_in_loops(tensors), torch::kFloat64);
}

}  // namespace trainer
