#include "trainer/training/learner.h"

#include <ATen/Context.h>

#include <format>

#include "registry/wording.h"
#include "trainer/diagnosis/replicas.h"

namespace trainer {
namespace {

void apply_no_grad(const std::vector<Regex>& regexes, const Parameters& parameters) {
  for (const Regex& regex : regexes) check_matches(regex, parameters);
  for (const Parameter& parameter : parameters) {
    if (any_matches(regexes, parameter.name)) parameter.tensor.set_requires_grad(false);
  }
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

void check_setup(const Learner& learner, const Corpus& corpus) {
  const TrainerOptions& options = learner.experiment.trainer;
  const Place& root = learner.experiment.place;
  check_metric_names(options.validation_metric, *learner.model);
  for (const Regex& regex : options.unused_parameters.allow) check_matches(regex, learner.parameters);
  for (const auto& [regex, regularizer] : learner.model->regularizer().regexes)
    check_matches(regex, learner.parameters);
  for (const Phase& phase : learner.phases) {
    if (!phase.scheduler || !phase.scheduler->needs_score() || corpus.validation) continue;
    root.report(phase.scheduler->place().diagnose(Code::missing_key, "this scheduler needs `validation_data_path`"));
  }
  if (learner.length.steps_per_epoch == 0) {
    root.report((root / "data_loader")
                    .diagnose(Code::out_of_range, std::format("`drop_last` leaves no batch of the {}",
                                                              counted(std::ssize(corpus.train), "training row"))));
  }
  if (std::ranges::none_of(tensors_of(learner.parameters), &torch::Tensor::requires_grad)) {
    root.report(
        (options.place / "no_grad").diagnose(Code::conflicting_options, "no parameter of the model is left to train"));
  }
}

void check_agreement(const Assignment& assignment, const Model& model, Group& group) {
  if (group.size() == 1) return;
  const Corpus& corpus = assignment.corpus;
  Inventory inventory;
  inventory.add_config(assignment.config.value());
  inventory.add_vocabulary(corpus.vocabulary);
  inventory.add_dataset("training", corpus.train);
  if (corpus.validation) inventory.add_dataset("validation", *corpus.validation);
  if (corpus.test) inventory.add_dataset("test", *corpus.test);
  inventory.add_model(model);
  if (auto disagreement = find_disagreement(group.gather(inventory.entries()))) throw Error(std::move(*disagreement));
}

ProbeData probe_data(const Learner& learner, const Corpus& corpus, const BatchPlan& plan) {
  ProbeData data;
  data.training_batches = plan.size();
  data.training_batch = [&](size_t index) { return Batch(corpus.train, plan[index], learner.device); };
  data.forward = [&](const Batch& batch, size_t index, size_t phase) {
    return learner.forward(batch, {0, index, phase});
  };
  for (const Phase& phase : learner.phases) data.phase_members.push_back(phase.members);
  const auto rehearse = [&](const Dataset& dataset) {
    data.evaluation_batches.emplace_back(dataset, learner.experiment.evaluation_plan(dataset).front(), learner.device);
  };
  if (corpus.validation) rehearse(*corpus.validation);
  if (corpus.test && learner.experiment.evaluate_on_test) rehearse(*corpus.test);
  return data;
}

std::unique_ptr<UsageMonitor> examine_usage(const Learner& learner, const ProbeData& data, Group& group,
                                            Reporter& reporter) {
  const Experiment& experiment = learner.experiment;
  const UnusedParameterOptions& options = experiment.trainer.unused_parameters;
  const std::vector<Usage> usage =
      experiment.data_loader.size_place().blame([&] { return probe(*learner.model, learner.parameters, data, group); });
  Verdict verdict = judge(learner.parameters, usage, options);
  if (has_errors(verdict.diagnostics)) throw Error(std::move(verdict.diagnostics));
  reporter.diagnose_all(verdict.diagnostics);
  return std::make_unique<UsageMonitor>(learner.parameters, std::move(verdict.treatments), options.allow,
                                        experiment.distributed ? experiment.distributed->strictness() : std::nullopt);
}

}  // namespace

Learner::Learner(const Assignment& assignment, Group& group, Reporter& reporter)
    : experiment(assignment.experiment), device(group.device()) {
  const TrainerOptions& options = experiment.trainer;
  group.announce("the building of the model");
  const BatchPlan plan = experiment.training_plan(assignment.corpus.train, 0);
  batches_per_step = static_cast<size_t>(group.size() * options.num_gradient_accumulation_steps);
  length = {options.num_epochs, static_cast<int64_t>((plan.size() + batches_per_step - 1) / batches_per_step)};

  torch::manual_seed(static_cast<uint64_t>(experiment.pytorch_seed));
  model = experiment.model.build(BuildContext{assignment.corpus.vocabulary, assignment.pretrained});
  move_to(*model, device);
  parameters = parameters_of(*model);
  std::erase_if(parameters, [](const Parameter& parameter) { return is_pruned(parameter.tensor); });
  apply_no_grad(options.no_grad, parameters);
  regularizers = model->regularizer().assign(parameters);
  phases = build_phases(options, *model, parameters, length);
  check_setup(*this, assignment.corpus);
  reporter.diagnose_all(assignment.config.take_findings());

  check_agreement(assignment, *model, group);
  broadcast_state(*model, group);
  usage = examine_usage(*this, probe_data(*this, assignment.corpus, plan), group, reporter);
}

Output Learner::forward(const Batch& batch, const BatchPosition& position) const {
  Random seeds{experiment.pytorch_seed, position.epoch, static_cast<int64_t>(position.index)};
  uint64_t seed = 0;
  for (size_t phase = 0; phase <= position.phase; ++phase) seed = seeds.next();
  for (const torch::Device seeded : {torch::Device(torch::kCPU), device}) {
    at::Generator generator = at::globalContext().defaultGenerator(seeded);
    generator.set_current_seed(seed);
  }
  return run_forward(*model, batch, phases[position.phase].name);
}

void broadcast_state(const Model& model, Group& group) {
  std::vector<torch::Tensor> tensors;
  for (const auto& [name, tensor] : state_of(model)) tensors.push_back(tensor);
  group.broadcast(tensors);
}

}  // namespace trainer
