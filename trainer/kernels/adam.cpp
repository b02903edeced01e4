#include "trainer/kernels/adam.h"

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"
#include "trainer/kernels/runtime.h"

namespace trainer {
namespace {

AdamStep step_of(const AdamRule& rule, double gradient_scale) {
  const auto to_float = [](double value) { return static_cast<float>(value); };
  return {.gradient_scale = to_float(gradient_scale),
          .penalty = to_float(rule.decoupled ? 0 : rule.weight_decay),
          .shrink = to_float(rule.decoupled ? 1 - (rule.rate * rule.weight_decay) : 1),
          .mean_share = to_float(1 - rule.betas[0]),
          .square_decay = to_float(rule.betas[1]),
          .square_share = to_float(1 - rule.betas[1]),
          .root_scale = to_float(1 / rule.bias_correction2_sqrt()),
          .epsilon = to_float(rule.epsilon),
          .rate = to_float(rule.rate / rule.bias_correction1()),
          .late_decay = to_float(rule.late_decay)};
}

void step_in_loops(const AdamStep& step, const AdamTensors& tensors, const Tensors& gradients) {
  constexpr int64_t kBlock = 4096;
  for (size_t i = 0; i < gradients.size(); ++i) {
    float* weights = mutable_data(tensors.parameters[i]);
    for_blocks(gradients[i].numel(), kBlock, [&](int64_t, Interval values) {
      loops().adam(step, const_data(gradients[i]), weights, mutable_data(tensors.exp_avgs[i]),
                   mutable_data(tensors.exp_avg_sqs[i]), values);
    });
    tensors.parameters[i].unsafeGetTensorImpl()->bump_version();
  }
}

void step_in_libtorch(const AdamRule& rule, const AdamTensors& tensors, const Tensors& gradients, double scale) {
  using Kernel = void (*)(at::TensorList, at::TensorList, at::TensorList, at::TensorList, at::TensorList,
                          at::TensorList, double, double, double, double, double, bool, bool,
                          const std::optional<at::Tensor>&, const std::optional<at::Tensor>&);
  const Kernel kernel = rule.decoupled ? static_cast<Kernel>(at::_fused_adamw_) : static_cast<Kernel>(at::_fused_adam_);
  const torch::TensorOptions float32 = gradients.front().options().dtype(torch::kFloat32);
  kernel(tensors.parameters, gradients, tensors.exp_avgs, tensors.exp_avg_sqs, tensors.max_exp_avg_sqs,
         Tensors(gradients.size(), torch::full({}, rule.steps, float32)), rule.rate, rule.betas[0], rule.betas[1],
         rule.weight_decay, rule.epsilon, /*amsgrad=*/!tensors.max_exp_avg_sqs.empty(), /*maximize=*/false,
         /*grad_scale=*/torch::full({}, 1 / scale, float32), /*found_inf=*/{});
  if (rule.late_decay > 0) torch::_foreach_add_(tensors.parameters, tensors.parameters, -rule.late_decay);
}

}  // namespace

void take_adam_step(const AdamRule& rule, const AdamTensors& tensors, double gradient_scale) {
  Tensors gradients;
  for (const torch::Tensor& parameter : tensors.parameters) gradients.push_back(parameter.grad());
  const auto all_suit = [](const Tensors& list) {
    return std::ranges::all_of(list, [](const torch::Tensor& one) { return suits_loops(one) && one.is_contiguous(); });
  };
  if (tensors.max_exp_avg_sqs.empty() && all_suit(tensors.parameters) && all_suit(gradients)) {
    step_in_loops(step_of(rule, gradient_scale), tensors, gradients);
  } else {
    step_in_libtorch(rule, tensors, gradients, gradient_scale);
  }
}

}  // namespace trainer
