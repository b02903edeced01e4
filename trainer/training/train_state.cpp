#include "trainer/training/train_state.h"

#include <ATen/Context.h>

#include <format>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/report/page.h"
#include "trainer/inference/inspection.h"

namespace trainer {
namespace {

/// Builds the phases, and returns which parameters the config freezes: by `no_grad`, or in a parameter group.
/// Those are in no phase, so they stay as they are whatever the model does.
std::vector<bool> build_phases_without_fixed(TrainState& learner) {
  const TrainerOptions& options = learner.experiment.trainer;
  for (const Regex& regex : options.no_grad) check_matches(regex, learner.parameters);
  std::vector<bool> was_trainable;
  for (const Parameter& parameter : learner.parameters) was_trainable.push_back(parameter.tensor.requires_grad());
  learner.phases = build_phases(options, *learner.model, learner.parameters, learner.length);

  std::vector<bool> fixed;
  for (size_t i = 0; i < learner.parameters.size(); ++i) {
    const Parameter& parameter = learner.parameters[i];
    fixed.push_back(any_matches(options.no_grad, parameter.name) ||
                    (was_trainable[i] && !parameter.tensor.requires_grad()));
    if (!fixed.back()) continue;
    parameter.tensor.set_requires_grad(false);
    for (Phase& phase : learner.phases) phase.members[i] = false;
  }
  return fixed;
}

void check_metric_names(const std::vector<SignedMetric>& metrics, const Model& model) {
  std::vector<std::string> names = {"loss"};
  for (const auto& [name, score] : model.scores()) names.push_back(name);
  for (const SignedMetric& metric : metrics) {
    if (std::ranges::count(names, metric.name) > 0) continue;
    metric.place.report(
        metric.place.diagnose(Code::unknown_metric, std::format("the model has no metric `{}`", metric.name))
            .with_help(suggest(metric.name, names, "metrics")));
  }
}

void check_setup(const TrainState& learner, const Datasets& data) {
  const TrainerOptions& options = learner.experiment.trainer;
  const Place& root = learner.experiment.place;
  check_metric_names(options.validation_metric, *learner.model);
  for (const Regex& regex : options.unused_parameters.allow) check_matches(regex, learner.parameters);
  for (const auto& [regex, regularizer] : learner.model->regularizer().regexes) {
    check_matches(regex, learner.parameters);
  }
  for (const Phase& phase : learner.phases) {
    if (!phase.scheduler || !phase.scheduler->needs_score() || data.validation) continue;
    root.report(phase.scheduler->place().diagnose(Code::missing_key, "this scheduler needs `validation_data_path`"));
  }
  for (const Parameter& parameter : learner.parameters) {
    if (!parameter.tensor.is_complex()) continue;
    root.report(
        parameter.place
            .diagnose(Code::invalid_weights, std::format("`{}` is complex, which is not supported", parameter.name))
            .with_help("keep it as real pairs, and use `view_as_complex` in the forward pass"));
  }
  if (learner.length.steps_per_epoch == 0) {
    root.report((root / "data_loader")
                    .diagnose(Code::out_of_range, std::format("`drop_last` leaves no batch of the {}",
                                                              counted(std::ssize(data.train), "training row"))));
  }
  if (std::ranges::none_of(tensors_of(learner.parameters), &torch::Tensor::requires_grad)) {
    root.report(
        (options.place / "no_grad").diagnose(Code::conflicting_options, "no parameter of the model is left to train"));
  }
}

void check_agreement(const RunInputs& inputs, const Model& model, Group& group) {
  if (group.size() == 1) return;
  Inventory inventory = inventory_of(inputs.data);
  inventory.add_config(inputs.config.value());
  inventory.add_model(model);
  if (auto disagreement = find_disagreement(group.gather(inventory.entries()))) throw Error(std::move(*disagreement));
}

ProbeData probe_data(const TrainState& learner, const Datasets& data, const BatchPlan& plan) {
  const auto batch_at = [&](size_t index) { return Batch(data.train, plan[index], learner.device); };
  ProbeData data;
  data.training_batches = plan.size();
  data.prepare = [&, batch_at](size_t index, size_t phase) -> ForwardPass {
    return [&learner, batch = batch_at(index), index, phase] { return learner.forward(batch, {0, index, phase}); };
  };
  data.explain = [&, batch_at](const std::exception& error, size_t index, const ForwardPass& forward) {
    return diagnose_backward_failure(error, *learner.model, learner.parameters, batch_at(index), forward);
  };
  for (const Phase& phase : learner.phases) data.phase_members.push_back(phase.members);
  const auto rehearse = [&](const Dataset& dataset) {
    const Batch batch(dataset, learner.experiment.evaluation_plan(dataset).front(), learner.device);
    data.evaluations.emplace_back([&learner, batch] { return run_forward(*learner.model, batch); });
  };
  if (data.validation) rehearse(*data.validation);
  if (data.test && learner.experiment.evaluate_on_test) rehearse(*data.test);
  return data;
}

std::vector<Usage> run_probe(const TrainState& learner, const Datasets& data, Group& group) {
  const BatchPlan plan = learner.experiment.training_plan(data.train, 0);
  std::vector<Usage> usage = learner.experiment.data_loader.size_place().blame(
      [&] { return probe(*learner.model, learner.parameters, probe_data(learner, data, plan), group); });
  learner.model->reset_metrics();
  return usage;
}

/// Reports the diagnostics, or throws them if one is an error.
std::vector<Treatment> accept(Verdict verdict, Reporter& reporter) {
  if (has_errors(verdict.diagnostics)) throw Error(std::move(verdict.diagnostics));
  reporter.diagnose_all(verdict.diagnostics);
  return std::move(verdict.treatments);
}

std::string summary_of(const TrainState& learner, const Datasets& data, const Group& group) {
  int64_t weights = 0;
  for (const OutlineEntry& entry : learner.outline) {
    weights += entry.state == "frozen" || entry.state == "pruned" ? 0 : entry.size;
  }
  return std::format("{} weights, {}, {} of {}, {}", abbreviated(static_cast<double>(weights)),
                     counted(std::ssize(data.train), "row"), counted(learner.length.epochs, "epoch"),
                     counted(learner.length.steps_per_epoch, "step"),
                     counted(group.size(), group.device().is_cpu() ? "CPU rank" : "GPU"));
}

}  // namespace

TrainState::TrainState(RunInputs& inputs, Group& group, Reporter& reporter)
    : experiment(inputs.experiment), device(group.device()) {
  const TrainerOptions& options = experiment.trainer;
  group.announce("the building of the model");
  const BatchPlan plan = experiment.training_plan(inputs.data.train, 0);
  batches_per_step = static_cast<size_t>(group.size() * options.num_gradient_accumulation_steps);
  length = {options.num_epochs, static_cast<int64_t>((plan.size() + batches_per_step - 1) / batches_per_step)};

  options.numerics.apply(device, options.place);
  torch::manual_seed(static_cast<uint64_t>(experiment.pytorch_seed));
  model = inputs.build_model();
  move_to(*model, device);
  parameters = parameters_of(*model);
  std::erase_if(parameters, [](const Parameter& parameter) { return is_pruned(parameter.tensor); });

  regularizers = model->regularizer().assign(parameters);
  const std::vector<bool> fixed = build_phases_without_fixed(*this);
  check_setup(*this, inputs.data);
  reporter.diagnose_all(inputs.config.take_findings());

  check_agreement(inputs, *model, group);
  broadcast_state(*model, group);
  const std::vector<Usage> probed = run_probe(*this, inputs.data, group);
  const Verdict verdict = judge(parameters, probed, fixed, options.unused_parameters);
  outline = outline_of(*model, parameters, probed, verdict);
  summary = summary_of(*this, inputs.data, group);
  if (group.is_primary() || has_errors(verdict.diagnostics)) group.deliver(RunRecord{outline, {}, {}, {}, summary});
  usage = std::make_unique<UsageMonitor>(parameters, accept(verdict, reporter), options.unused_parameters.allow,
                                         experiment.distributed ? experiment.distributed->strictness() : std::nullopt);
  if (options.moving_average) average.emplace(*options.moving_average, parameters);
}

void TrainState::announce_epoch(int64_t epoch) const {
  model->begin_epoch(epoch);
  for (const Phase& phase : phases) {
    if (phase.scheduler) phase.scheduler->begin_epoch(epoch);
  }
}

void TrainState::begin_epoch(int64_t epoch, const Datasets& data, Group& group, Reporter& reporter) const {
  announce_epoch(epoch);
  // A forward pass may have switched a parameter on this rank alone.
  std::vector<bool> awakened(parameters.size());
  for (const Json& flags : group.gather(usage->awakened())) {
    for (size_t i = 0; i < awakened.size(); ++i) awakened[i] = awakened[i] || flags[i];
  }
  if (std::ranges::count(awakened, true) == 0) return;
  std::vector<bool> exempt = awakened;
  exempt.flip();
  UnusedParameterOptions options = experiment.trainer.unused_parameters;
  if (options.pretrained == "prune") options.pretrained = "freeze";  // The first probe has pruned what is never read.
  usage->reconsider(awakened, accept(judge(parameters, run_probe(*this, data, group), exempt, options), reporter));
}

Output TrainState::forward(const Batch& batch, const BatchPosition& position) const {
  Random seeds{experiment.pytorch_seed, position.epoch, static_cast<int64_t>(position.index)};
  uint64_t seed = 0;
  for (size_t phase = 0; phase <= position.phase; ++phase) seed = seeds.next();
  for (const torch::Device seeded : {torch::Device(torch::kCPU), device}) {
    at::Generator generator = at::globalContext().defaultGenerator(seeded);
    generator.set_current_seed(seed);
  }
  const Autocast autocast(device, experiment.trainer.numerics.use_amp);
  return run_forward(*model, batch, phases[position.phase].name);
}

void broadcast_state(const torch::nn::Module& model, Group& group) {
  std::vector<torch::Tensor> tensors;
  for (const auto& [name, tensor] : state_of(model)) tensors.push_back(tensor);
  group.broadcast(tensors);
}

}  // namespace trainer
