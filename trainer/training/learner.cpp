#include "trainer/training/learner.h"

#include <format>

#include "registry/wording.h"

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

Parameters unpruned_parameters(const Model& model) {
  Parameters parameters = parameters_of(model);
  std::erase_if(parameters, [](const Parameter& parameter) { return is_pruned(parameter.tensor); });
  return parameters;
}

std::vector<Batch> first_evaluation_batches(const Assignment& assignment, torch::Device device) {
  std::vector<Batch> batches;
  const auto add = [&](const Dataset& dataset) {
    batches.emplace_back(dataset, assignment.experiment.evaluation_plan(dataset).front(), device);
  };
  if (const auto& validation = assignment.corpus.validation) add(*validation);
  if (const auto& test = assignment.corpus.test; test && assignment.experiment.evaluate_on_test) add(*test);
  return batches;
}

void check_setup(const Learner& learner, const Assignment& assignment) {
  const TrainerOptions& options = assignment.experiment.trainer;
  const Place& root = assignment.experiment.place;
  check_metric_names(options.validation_metric, *learner.model);
  for (const Regex& regex : options.unused_parameters.allow) check_matches(regex, parameters_of(*learner.model));
  if (learner.scheduler && learner.scheduler->needs_score() && !assignment.corpus.validation) {
    root.report(learner.scheduler->place().diagnose(Code::missing_key, "this scheduler needs `validation_data_path`"));
  }
  if (learner.length.steps_per_epoch == 0) {
    root.report(
        (root / "data_loader")
            .diagnose(Code::out_of_range, std::format("`drop_last` leaves no batch of the {}",
                                                      counted(std::ssize(assignment.corpus.train), "training row"))));
  }
  if (std::ranges::none_of(tensors_of(unpruned_parameters(*learner.model)), &torch::Tensor::requires_grad)) {
    root.report(
        (options.place / "no_grad").diagnose(Code::conflicting_options, "no parameter of the model is left to train"));
  }
}

std::unique_ptr<UsageMonitor> examine_usage(Model& model, const BatchPlan& plan, const Assignment& assignment,
                                            Group& group, Reporter& reporter) {
  const Experiment& experiment = assignment.experiment;
  const Parameters parameters = unpruned_parameters(model);
  const auto forward = [&](size_t index) {
    experiment.seed_batch(0, index, group.device());
    return run_forward(model, Batch(assignment.corpus.train, plan[index], group.device()));
  };
  const UnusedParameterOptions& options = experiment.trainer.unused_parameters;
  const ProbeData data{plan.size(), forward, first_evaluation_batches(assignment, group.device())};
  Verdict verdict = judge(parameters, probe(model, parameters, data, group), options);
  if (has_errors(verdict.diagnostics)) throw Error(std::move(verdict.diagnostics));
  reporter.diagnose_all(verdict.diagnostics);
  return std::make_unique<UsageMonitor>(parameters, std::move(verdict.treatments), options.allow,
                                        experiment.distributed ? experiment.distributed->strictness() : std::nullopt);
}

}  // namespace

Learner::Learner(const Assignment& assignment, Group& group, Reporter& reporter) {
  const Experiment& experiment = assignment.experiment;
  const TrainerOptions& options = experiment.trainer;
  group.announce("the building of the model");
  const BatchPlan plan = experiment.training_plan(assignment.corpus.train, 0);
  batches_per_step = static_cast<size_t>(group.size() * options.num_gradient_accumulation_steps);
  length = {options.num_epochs, static_cast<int64_t>((plan.size() + batches_per_step - 1) / batches_per_step)};

  torch::manual_seed(static_cast<uint64_t>(experiment.pytorch_seed));
  model = experiment.model.build(BuildContext{assignment.corpus.vocabulary, assignment.pretrained});
  move_to(*model, group.device());
  const Parameters parameters = parameters_of(*model);
  apply_no_grad(options.no_grad, parameters);
  optimizer = options.optimizer.build(parameters);
  if (options.learning_rate_scheduler) scheduler = options.learning_rate_scheduler->build(*optimizer, length);
  check_setup(*this, assignment);
  reporter.diagnose_all(assignment.config.take_findings());

  broadcast_state(*model, group);
  usage = examine_usage(*model, plan, assignment, group, reporter);
}

void broadcast_state(const Model& model, Group& group) {
  std::vector<torch::Tensor> tensors;
  for (const auto& [name, tensor] : state_of(model)) tensors.push_back(tensor);
  group.broadcast(tensors);
}

}  // namespace trainer
