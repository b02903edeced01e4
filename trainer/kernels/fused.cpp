#include "trainer/kernels/fused.h"

#include <torch/csrc/autograd/custom_function.h>

#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

using torch::autograd::AutogradContext;

struct BackwardPass final : torch::CustomClassHolder {
  decltype(Fused::backward) run;
  bool is_differentiable = false;
};

// `is_custom_function` recognizes these autograd nodes by the name `FusedKernel`.
struct FusedKernel : torch::autograd::Function<FusedKernel> {
  static torch::Tensor forward(AutogradContext* context, at::TensorList /*inputs*/,
                               const std::function<Fused()>* compute) {
    Fused fused = (*compute)();
    const auto pass = c10::make_intrusive<BackwardPass>();
    pass->run = std::move(fused.backward);
    pass->is_differentiable = fused.has_second_derivatives;
    context->saved_data["pass"] = c10::IValue::make_capsule(pass);
    context->save_for_backward(std::move(fused.saved));
    return fused.result;
  }

  static Tensors backward(AutogradContext* context, const Tensors& gradients) {
    const auto pass = c10::static_intrusive_pointer_cast<BackwardPass>(context->saved_data["pass"].toCapsule());
    TORCH_CHECK(pass->is_differentiable || !torch::GradMode::is_enabled(), kNoSecondDerivatives,
                "; hold a `PlainKernels` during the forward pass");
    Tensors results = pass->run(gradients.front().contiguous(), context->get_saved_variables());
    results.emplace_back();  // For `compute`.
    return results;
  }
};

}  // namespace

torch::Tensor fuse(const char* name, const Tensors& inputs, const std::function<Fused()>& forward) {
  return as_one_operation(name, inputs, [&] { return FusedKernel::apply(at::TensorList(inputs), &forward); });
}

}  // namespace trainer
