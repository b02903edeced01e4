#include "trainer/kernels/fallback.h"

#include <torch/csrc/autograd/functions/basic_ops.h>

#include <algorithm>

#include "trainer/diagnosis/autograd_nodes.h"
#include "trainer/diagnosis/exceptions.h"
#include "trainer/diagnosis/random_state.h"
#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"

namespace trainer {
namespace {

/// libtorch's fused attention and cuDNN's recurrent layers record a second derivative that throws only when it runs.
bool has_missing_derivative(const torch::Tensor& loss) {
  if (!loss.defined()) return false;
  return std::ranges::any_of(nodes_from(loss.grad_fn().get()), [](const torch::autograd::Node* node) {
    return dynamic_cast<const torch::autograd::NotImplemented*>(node) != nullptr ||
           std::string_view(typeid(*node).name()).find("RnnBackwardBackward") != std::string_view::npos;
  });
}

}  // namespace

torch::Tensor KernelFallback::run(const std::function<torch::Tensor()>& forward, torch::Device device,
                                  const std::function<void()>& undo) {
  if (!stays_plain_) {
    const RandomState randomness(device);
    try {
      if (torch::Tensor loss = forward(); !has_missing_derivative(loss)) return loss;
    } catch (const std::exception& error) {
      const std::string cause = first_line_of_cause(error);
      // libtorch raises the second message when a backward pass runs inside the forward pass.
      const bool is_missing =
          cause.starts_with(kNoSecondDerivatives) || cause.find("_backward is not implemented") != std::string::npos;
      if (!is_missing) throw;
    }
    is_needed_ = true;
    undo();
    randomness.restore();
  }
  const PlainKernels plain;
  return forward();
}

}  // namespace trainer
