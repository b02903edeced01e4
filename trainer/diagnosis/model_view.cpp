#include "trainer/diagnosis/model_view.h"

#include <unordered_set>

namespace trainer {

std::vector<torch::Tensor> tensors_of(const ParameterInfos& parameters) {
  std::vector<torch::Tensor> tensors;
  for (const ParameterInfo& parameter : parameters) tensors.push_back(parameter.tensor);
  return tensors;
}

std::vector<torch::Tensor> ModelView::buffers() const {
  std::vector<torch::Tensor> tensors;
  for (auto& [name, tensor] : named_buffers()) tensors.push_back(std::move(tensor));
  return tensors;
}

Diagnostic ModelView::diagnose(Code code, std::string message) const {
  Diagnostic diagnostic(code, std::move(message));
  locate(diagnostic);
  return diagnostic;
}

ModelView view_of(torch::nn::Module& module) {
  ModelView view;
  std::unordered_set<const void*> seen;
  for (const auto& item : module.named_parameters()) {
    if (seen.insert(item.value().unsafeGetTensorImpl()).second) view.parameters.push_back({item.key(), item.value()});
  }
  view.named_buffers = [&module] { return module.named_buffers().pairs(); };
  view.set_training = [&module](bool on) { module.train(on); };
  return view;
}

}  // namespace trainer
