#include "trainer/optim/gradients.h"

namespace trainer {
namespace {

std::vector<torch::Tensor> gradients_of(const std::vector<torch::Tensor>& parameters) {
  std::vector<torch::Tensor> gradients;
  for (const torch::Tensor& parameter : parameters) {
    if (parameter.grad().defined()) gradients.push_back(parameter.grad());
  }
  return gradients;
}

}  // namespace

double gradient_norm(const std::vector<torch::Tensor>& parameters) {
  const std::vector<torch::Tensor> gradients = gradients_of(parameters);
  return gradients.empty() ? 0
                           : torch::stack(torch::_foreach_norm(gradients)).to(torch::kFloat64).norm().item<double>();
}

void scale_gradients(const std::vector<torch::Tensor>& parameters, double factor) {
  const std::vector<torch::Tensor> gradients = gradients_of(parameters);
  if (factor != 1 && !gradients.empty()) torch::_foreach_mul_(gradients, factor);
}

bool scale_and_check_gradients(const std::vector<torch::Tensor>& parameters, double factor) {
  const std::vector<torch::Tensor> gradients = gradients_of(parameters);
  if (gradients.empty()) return true;
  torch::Tensor found = torch::zeros({1}, gradients.front().options().dtype(torch::kFloat32));
  torch::_amp_foreach_non_finite_check_and_unscale_(gradients, found, torch::full_like(found, factor));
  return found.item<float>() == 0;
}

void clamp_gradients(const std::vector<torch::Tensor>& parameters, double limit) {
  for (const torch::Tensor& gradient : gradients_of(parameters)) gradient.clamp_(-limit, limit);
}

void clear_gradients(const std::vector<torch::Tensor>& parameters) {
  for (const torch::Tensor& parameter : parameters) parameter.mutable_grad().reset();
}

}  // namespace trainer
