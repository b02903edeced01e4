#include "trainer/training/setup_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/muted_reporter.h"
#include "trainer/base/wording.h"
#include "trainer/inference/evaluation.h"
#include "trainer/models/external_model.h"

namespace trainer {
namespace {

void check_metric_names(const std::vector<SignedMetric>& metrics, Scores scores) {
  scores.emplace("loss", 0);
  const std::vector<std::string> names = keys_of(scores);
  for (const SignedMetric& metric : metrics) {
    if (std::ranges::count(names, metric.name) > 0) continue;
    metric.place.report(
        metric.place.diagnose(Code::unknown_metric, fmt::format("the model has no metric `{}`", metric.name))
            .with_help(suggest(metric.name, names, "metrics")));
  }
}

}  // namespace

void check_external_metrics(const RunInputs& inputs, Model& model, Group& group) {
  const std::vector<SignedMetric>& metrics = inputs.experiment.trainer.validation_metric;
  if (!inputs.data.validation) return;
  const BatchPlan plan = inputs.experiment.evaluation_plan(*inputs.data.validation);
  MutedReporter muted;
  Scores scores = {{"loss", 0}};
  // The score of a rare label may appear only in a later batch.
  for (const BatchPlan& batches : {BatchPlan{plan.front()}, plan}) {
    if (std::ranges::all_of(metrics, [&](const SignedMetric& metric) { return scores.contains(metric.name); })) return;
    scores = evaluate(model, *inputs.data.validation, batches, {"search for the validation metric"}, group, muted);
  }
  check_metric_names(metrics, scores);
}

void check_setup(const RunInputs& inputs, const Model& model, const Parameters& parameters,
                 const Optimizers& optimizers, const TrainingLength& length) {
  const TrainerOptions& options = inputs.experiment.trainer;
  const Place& root = inputs.experiment.place;
  if (as_external(model) == nullptr) check_metric_names(options.validation_metric, model.scores());
  for (const Regex& regex : options.unused_parameters.allow) check_matches(regex, parameters);
  for (const auto& [regex, regularizer] : model.regularizer().regexes) check_matches(regex, parameters);
  if (!inputs.data.validation) optimizers.check_without_validation();
  if (length.steps_per_epoch == 0) {
    const std::string rows = counted(std::ssize(*inputs.data.train), "training row");
    root.report((root / "data_loader").diagnose(Code::out_of_range, "`drop_last` leaves no batch of the " + rows));
  }
  const auto learns = [&](const Parameter& parameter) {
    return parameter.tensor.requires_grad() && !optimizers.fixed().contains(parameter.name);
  };
  if (std::ranges::none_of(parameters, learns)) {
    root.report(
        (options.place / "no_grad").diagnose(Code::conflicting_options, "no parameter of the model is left to train"));
  }
}

}  // namespace trainer
