// The probes of a `TrainState`, which run on a copy of its model.

#include <fmt/format.h>

#include <cmath>

#include "trainer/base/wording.h"
#include "trainer/inference/inspection.h"
#include "trainer/models/external_model.h"
#include "trainer/training/archive_check.h"
#include "trainer/training/engine_setup.h"
#include "trainer/training/model_copy.h"
#include "trainer/training/setup_checks.h"
#include "trainer/training/train_state.h"
#include "trainer/transformers/transformer_embedder.h"

namespace trainer {
namespace {

Outline probed_outline(const Model& model, const Parameters& parameters, const ProbeResult& probed) {
  Outline outline = outline_of(model);
  for (size_t i = 0; i < parameters.size(); ++i) {
    OutlineEntry& entry = *std::ranges::find(outline, parameters[i].name, &OutlineEntry::name);
    const Treatment treatment = probed.verdict.treatments[i];
    entry.state = treatment == Treatment::trained || treatment == Treatment::suspect ? "trained" : "frozen";
    if (treatment == Treatment::pruned) entry.state = "pruned";
    if (const Usage& usage = probed.findings.usage[i]; usage.gradients > 0) {
      entry.gradient_norm = std::sqrt(usage.squared_norms / static_cast<double>(usage.gradients));
    }
  }
  mark_states(outline, probed.verdict.diagnostics);
  return outline;
}

std::string summary_of(const Outline& outline, const BatchSource& data, const TrainingLength& length,
                       std::optional<torch::Dtype> amp_type, const Group& group) {
  int64_t trained = 0;
  for (const OutlineEntry& entry : outline) {
    trained += entry.state == "frozen" || entry.state == "pruned" ? 0 : entry.size;
  }
  const bool ends_early = length.max_steps / length.steps_per_epoch < length.epochs;
  const char* precision = amp_type == torch::kFloat16 ? ", float16 with loss scaling" : ", bfloat16";
  return fmt::format("{} parameters, {}, {} of {}{}, {}{}", abbreviated(static_cast<double>(trained)),
                     counted(std::ssize(data), "row"), counted(length.epochs, "epoch"),
                     counted(length.steps_per_epoch, "step"),
                     ends_early ? fmt::format(" up to step {}", length.max_steps) : "",
                     counted(group.size(), group.device().is_cpu() ? "CPU rank" : "GPU"), amp_type ? precision : "");
}

std::vector<Diagnostic> check_tokenizers(ModelCopy& probed) {
  std::vector<Diagnostic> warnings;
  for (const auto& module : probed.model().modules(/*include_self=*/false)) {
    const auto* embedder = dynamic_cast<const TransformerEmbedder*>(module.get());
    if (embedder == nullptr) continue;
    if (auto warning = embedder->check_tokenizer(probed.pretrained())) warnings.push_back(std::move(*warning));
  }
  return warnings;
}

}  // namespace

void TrainState::probe(Reporter& reporter) {
  // The original's seed, so that the copy's unregistered tensors get the same values.
  torch::manual_seed(static_cast<uint64_t>(experiment_.pytorch_seed));
  ModelCopy copy(inputs_, *model_, group_.device());
  // Evaluation ends by calling `train()`, so the first epoch would otherwise run in another mode than the later ones.
  if (!scored_sources().empty() || !model_->is_training()) {
    model_->train();
    copy.model().train();
  }
  ProbeResult probed;
  Batches last;
  with_failure_context(last, [&] { probed = engine_->probe(probe_data(copy, last)); });
  agree_on_kernels();
  start_.outline = probed_outline(*model_, parameters_, probed);
  start_.summary = summary_of(start_.outline, *data_.train, length_, amp_type_, group_);
  if (group_.is_primary() || has_errors(probed.verdict.diagnostics)) group_.deliver(start_);
  engine_->apply(probed);
  if (as_external(*model_) != nullptr) {
    check_external_metrics(inputs_, copy.model(), group_);
    reporter.diagnose_all(inputs_.config.take_findings());
  }
  if (!group_.is_primary()) return;

  group_.announce("the probe");
  reporter.diagnose_all(check_tokenizers(copy));
  if (const auto warning = check_reload(inputs_, copy.model(), group_.device())) reporter.diagnose(*warning);
}

void TrainState::probe_unfrozen(int64_t epoch) {
  std::optional<ModelCopy> copy;
  Batches last;
  with_failure_context(last, [&] {
    engine_->probe_unfrozen(
        [&] { return probe_data(copy.emplace(inputs_, *model_, group_.device(), epoch + 1), last); });
  });
}

void TrainState::agree_on_kernels() {
  if (std::ranges::count(group_.gather(kernels_.is_needed() || kernels_.stays_plain()), Json(true)) > 0) {
    kernels_.stay_plain();
  }
}

std::vector<const BatchSource*> TrainState::scored_sources() const {
  std::vector<const BatchSource*> sources;
  if (data_.validation) sources.push_back(data_.validation.get());
  if (data_.test && experiment_.evaluate_on_test) sources.push_back(data_.test.get());
  return sources;
}

ProbeData TrainState::probe_data(const ModelCopy& copy, Batches& last) {
  Model& model = copy.model();
  BatchPlan plan = experiment_.training_plan(*data_.train, 0);
  ProbeData probed{.training_batches = plan.size(), .copy = view_of_model(model, copy.counterparts(parameters_))};
  probed.batch = [this, &model, &last, plan = std::move(plan)](size_t index, size_t phase) {
    if (kernels_.is_needed()) kernels_.stay_plain();
    last = {load_batch(plan, {0, index})};
    return info_of(model, last.front(), phase);
  };
  for (const BatchSource* source : scored_sources()) {
    const auto loaded = std::make_shared<const LoadedBatch>(
        source->batch(experiment_.evaluation_plan(*source).front(), group_.device()), Position());
    probed.evaluations.emplace_back([&model, &last, loaded] {
      last = {loaded};
      return run_forward(model, loaded->batch).loss;
    });
  }
  return probed;
}

}  // namespace trainer
