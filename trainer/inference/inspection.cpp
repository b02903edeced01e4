#include "trainer/inference/inspection.h"

#include "trainer/experiment/saved_model.h"

namespace trainer {

Outline outline_of(const torch::nn::Module& model) {
  Outline outline;
  for (const Parameter& parameter : parameters_of(model)) {
    outline.push_back(
        {parameter.name, parameter.tensor.numel(), parameter.tensor.requires_grad() ? "trained" : "frozen"});
    if (is_pruned(parameter.tensor)) outline.back().state = "pruned";
  }
  return outline;
}

Outline inspect_archive(const std::string& location, const std::vector<std::string>& overrides, Registry registry,
                        Reporter& reporter) {
  const SavedModel saved(location, overrides, registry, reporter);
  if (!saved.outline().empty()) return saved.outline();
  PretrainedStore pretrained = saved.own_store(reporter);
  return outline_of(*saved.build(saved.vocabulary(), pretrained));
}

}  // namespace trainer
