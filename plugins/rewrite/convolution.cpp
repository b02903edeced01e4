#include "convolution.h"

#include <torch/csrc/autograd/custom_function.h>

#include <cmath>

namespace trainer::rewrite {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Appends a row of zeros, which serves as the padding outside every grid.
torch::Tensor with_zero_cell(const torch::Tensor& cells) {
  return torch::cat({cells, cells.new_zeros({1, cells.size(1)})});
}

/// im2col: [cells, kTaps * channels].
torch::Tensor patches_of(const torch::Tensor& cells, const torch::Tensor& neighbours) {
  return with_zero_cell(cells).index_select(0, neighbours).view({cells.size(0), -1});
}

/// Autograd would keep each layer's patches, nine times its input, and scatter their gradient. The neighbour
/// relation is symmetric, so the backward pass here is one more gather, with the kernel flipped.
struct Convolve : torch::autograd::Function<Convolve> {
  static torch::Tensor forward(AutogradContext* context, const torch::Tensor& cells, const torch::Tensor& weight,
                               const torch::Tensor& neighbours) {
    context->save_for_backward({cells, weight, neighbours});
    const int64_t outputs = weight.size(0);
    if (cells.size(1) <= 2 * outputs) {
      return patches_of(cells, neighbours).mm(weight.permute({2, 3, 1, 0}).reshape({-1, outputs}));
    }
    // For a wide input, it moves less memory to multiply first, and to gather each tap's share of the output.
    const torch::Tensor shares = with_zero_cell(cells).mm(weight.permute({1, 2, 3, 0}).flatten(1));
    const torch::Tensor taps = (neighbours.view({-1, kTaps}) * kTaps) + torch::arange(kTaps, neighbours.options());
    return shares.view({-1, outputs}).index_select(0, taps.flatten()).view({-1, kTaps, outputs}).sum(1);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const torch::Tensor patches = patches_of(gradients.front(), saved[2]);
    // Under autocast, the gradient may have another type than the inputs.
    const torch::Tensor cells = saved[0].to(patches.scalar_type());
    const torch::Tensor flipped = saved[1].to(patches.scalar_type()).flip({2, 3}).permute({2, 3, 0, 1});
    const torch::Tensor grad_flipped = patches.t().mm(cells).view(flipped.sizes());
    return {patches.mm(flipped.flatten(0, 2)), grad_flipped.permute({2, 3, 0, 1}).flip({2, 3}).contiguous(), {}};
  }
};

}  // namespace

Convolution::Convolution(int64_t inputs, int64_t outputs) {
  const double bound = 1 / std::sqrt(static_cast<double>(inputs * kTaps));
  weight_ = register_parameter("weight", torch::empty({outputs, inputs, 3, 3}).uniform_(-bound, bound));
  bias_ = register_parameter("bias", torch::empty({outputs}).uniform_(-bound, bound));
}

torch::Tensor Convolution::forward(const torch::Tensor& cells, const torch::Tensor& neighbours) const {
  return Convolve::apply(cells, weight_, neighbours) + bias_;
}

}  // namespace trainer::rewrite
