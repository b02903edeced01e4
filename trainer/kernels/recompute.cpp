#include "trainer/kernels/recompute.h"

#include <c10/util/ScopeExit.h>
#include <torch/utils.h>

#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "trainer/diagnosis/random_state.h"
#include "trainer/kernels/autocast.h"
#include "trainer/kernels/choice.h"

namespace trainer {
namespace {

Tensors detached(const Tensors& tensors) {
  Tensors aliases;
  for (const torch::Tensor& tensor : tensors) aliases.push_back(tensor.detach());
  return aliases;
}

/// The backward pass of a segment. It remembers the forward pass's settings, since it may run on another thread.
class Recomputation {
 public:
  Recomputation(Segment segment, const Tensors& inputs)
      : segment_(std::move(segment)),
        device_(inputs.front().device()),
        random_state_(device_),
        autocast_type_(autocast_type(device_)),
        is_plain_(!fast_paths_are_on()) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].requires_grad()) wanted_.push_back(i);
    }
  }

  Tensors operator()(const torch::Tensor& gradient, const Tensors& saved) const {
    // Differentiate with respect to aliases of the inputs, so that this inner pass fires no parameter's hooks.
    const bool create_graph = torch::GradMode::is_enabled();
    Tensors inputs = detached(saved);
    Tensors targets;
    for (const size_t index : wanted_) {
      inputs[index] = create_graph ? saved[index].alias() : inputs[index].set_requires_grad(true);
      targets.push_back(inputs[index]);
    }
    const Tensors found = torch::autograd::grad({run_again(inputs)}, targets, {gradient}, /*retain_graph=*/create_graph,
                                                /*create_graph=*/create_graph, /*allow_unused=*/true);
    Tensors gradients(inputs.size());
    for (size_t i = 0; i < wanted_.size(); ++i) gradients[wanted_[i]] = found[i];
    return gradients;
  }

 private:
  [[nodiscard]] torch::Tensor run_again(const Tensors& inputs) const {
    const auto restore_rng = c10::make_scope_exit([later = RandomState(device_)] { later.restore(); });
    random_state_.restore();
    const torch::AutoGradMode recording(true);
    const Autocast autocast(device_, autocast_type_);
    std::optional<PlainKernels> plain;
    if (is_plain_) plain.emplace();
    return segment_(inputs);
  }

  Segment segment_;
  torch::Device device_;
  RandomState random_state_;
  std::optional<torch::Dtype> autocast_type_;
  bool is_plain_;
  std::vector<size_t> wanted_;  ///< The inputs that need a gradient.
};

}  // namespace

torch::Tensor with_recomputation(const char* name, const Tensors& inputs, const Segment& segment) {
  if (!torch::GradMode::is_enabled() || std::ranges::none_of(inputs, &torch::Tensor::requires_grad)) {
    return segment(inputs);
  }
  return fuse(name, inputs, [&] {
    Recomputation backward(segment, inputs);
    // Detached, or autocast would cache casts of the parameters that were made with autograd off.
    return Fused{segment(detached(inputs)), inputs, std::move(backward), /*has_second_derivatives=*/true};
  });
}

}  // namespace trainer
