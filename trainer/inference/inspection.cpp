#include "trainer/inference/inspection.h"

#include <cmath>

#include "trainer/report/page.h"
#include "trainer/training/train_state.h"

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

Outline outline_of(const torch::nn::Module& model, const Parameters& parameters, const std::vector<Usage>& usage,
                   const Verdict& verdict) {
  Outline outline = outline_of(model);
  for (size_t i = 0; i < parameters.size(); ++i) {
    OutlineEntry& entry = *std::ranges::find(outline, parameters[i].name, &OutlineEntry::name);
    const Treatment treatment = verdict.treatments[i];
    entry.state = treatment == Treatment::trained || treatment == Treatment::doubted ? "trained" : "frozen";
    if (treatment == Treatment::pruned) entry.state = "pruned";
    if (usage[i].gradients > 0) {
      entry.gradient_norm = std::sqrt(usage[i].squared_norms / static_cast<double>(usage[i].gradients));
    }
  }
  mark_states(outline, verdict.diagnostics);
  return outline;
}

void inspect_config(const Config& config, const Registry& registry, Reporter& reporter,
                    const std::function<void(const Outline&)>& sink) {
  RunInputs inputs(config, registry, reporter);
  reporter.diagnose_all(inputs.remarks);
  inputs.load(reporter);
  Group alone(
      {}, torch::kCPU, [](const Heartbeat&) {}, [&](const Json& record) { sink(record.get<RunRecord>().outline); });
  const TrainState learner(inputs, alone, reporter);
}

Outline inspect_archive(const std::string& location, const std::vector<std::string>& overrides, Registry registry,
                        Reporter& reporter) {
  const SavedModel saved(location, overrides, registry, reporter);
  if (!saved.outline().empty()) return saved.outline();
  PretrainedStore pretrained(reporter);
  pretrained.adopt(saved.pretrained_files());
  return outline_of(*saved.build(saved.vocabulary(), pretrained));
}

}  // namespace trainer
