#include "trainer/inference/evaluation.h"

#include <utility>

#include "trainer/diagnosis/replicas.h"
#include "trainer/diagnosis/saved_values.h"
#include "trainer/experiment/numerics.h"
#include "trainer/kernels/fallback.h"
#include "trainer/launch/signals.h"
#include "trainer/models/external_model.h"
#include "trainer/models/failures.h"
#include "trainer/models/problem.h"

namespace trainer {

namespace {

void merge_metrics_of_ranks(Model& model, Group& group) {
  const std::vector<Json> states = group.gather(model.metric_states());
  model.reset_metrics();
  for (const Json& state : states) model.merge_metrics(state);
}

Scores take_scores(Model& model, Group& group) {
  Scores scores = model.scores();
  model.reset_metrics();
  // A model in Python may also report values that are not merged. All ranks take rank 0's, so that they agree.
  if (as_external(model) != nullptr) group.gather(scores).front().get_to(scores);
  return scores;
}

}  // namespace

Scores collect_scores(Model& model, Group& group) {
  merge_metrics_of_ranks(model, group);
  return take_scores(model, group);
}

Scores evaluate(Model& model, const BatchSource& source, const BatchPlan& plan, const Evaluation& evaluation,
                Group& group, Reporter& reporter) {
  const std::string& task = evaluation.task;
  const torch::NoGradGuard no_grad;
  SavedValues own_buffers([&] { return buffers_of(model); });
  const Json running = model.metric_states();
  broadcast_buffers(buffers_of(model), group);
  model.reset_metrics();
  model.eval();

  // Two slots for each batch (its loss, and whether it has one), so that the order of summation does not depend on the
  // ranks. The last slot counts the requests to stop.
  std::vector<double> losses((2 * plan.size()) + 1);
  Progress progress{.task = task, .total = std::ssize(plan), .unit = "rows"};
  KernelFallback kernels;
  const auto forward = [&](const Batch& batch, size_t index) {
    seed_batch(0, kEvaluationEpoch, index, 0, group.device());
    return run_forward_with(kernels, model, batch);
  };
  for (size_t index = 0; index < plan.size() && losses.back() == 0; ++index) {
    if (group.is_primary()) reporter.progress(progress);
    if (group.owns(index)) {
      group.announce("the " + task);
      seed_loading(0, kEvaluationEpoch, index);
      const Batch batch = source.batch(plan[index], group.device());
      Output output = forward(batch, index);
      if (kernels.is_needed() && std::cmp_less(index, group.size())) {
        kernels.stay_plain();
        model.reset_metrics();  // The metrics may have counted this first batch twice.
        output = forward(batch, index);
      }
      if (evaluation.on_batch) evaluation.on_batch(batch, output);
      if (output.weight > 0) {
        losses[2 * index] = explaining_failure(model, batch, [&] { return output.loss.item<double>(); });
        losses[(2 * index) + 1] = 1;
      }
    }
    ++progress.done;
    progress.amount += static_cast<double>(plan[index].size());
    if (stop_requested()) losses.back() = 1;
  }
  if (group.is_primary()) reporter.progress(progress);

  const torch::Tensor table = torch::from_blob(losses.data(), {std::ssize(losses)}, torch::kFloat64);
  group.sum(table);
  merge_metrics_of_ranks(model, group);
  if (Problem* problem = problem_of(model); problem != nullptr && evaluation.tunes_thresholds && losses.back() == 0) {
    own_buffers.restore();
    problem->tune_thresholds();
    own_buffers = SavedValues([&] { return buffers_of(model); });
  }
  Scores scores = take_scores(model, group);
  model.train();  // After `take_scores`, since a model may report other scores in training mode.
  own_buffers.restore();
  model.merge_metrics(running);
  if (losses.back() > 0) throw Interrupted();
  const torch::Tensor sums = table.narrow(0, 0, table.size(0) - 1).view({std::ssize(plan), 2}).sum(0);
  scores["loss"] = (sums[0] / sums[1].clamp_min(1)).item<double>();
  return scores;
}

}  // namespace trainer
