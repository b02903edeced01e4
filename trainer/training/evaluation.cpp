#include "trainer/training/evaluation.h"

#include "trainer/nn/saved_values.h"

namespace trainer {

Scores collect_scores(Model& model, Group& group) {
  Json states = Json::array();
  for (const auto& metric : model.metrics()) states.push_back(metric->state());
  model.reset_metrics();
  for (const Json& rank_states : group.gather(states)) {
    for (size_t i = 0; i < rank_states.size(); ++i) model.metrics()[i]->merge(rank_states[i]);
  }
  Scores scores = model.scores();
  model.reset_metrics();

  return scores;
}

Scores evaluate(Model& model, const Dataset& dataset, const BatchPlan& plan, const std::string& task, Group& group,
                Reporter& reporter) {
  const torch::NoGradGuard no_grad;
  const SavedValues own_buffers(model.buffers());
  group.broadcast(model.buffers());
  model.eval();

  std::array<double, 2> losses{};  // Their sum and their number.
  Progress progress{.task = task, .total = std::ssize(plan), .unit = "rows"};
  for (size_t index = 0; index < plan.size(); ++index) {
    if (group.is_primary()) reporter.progress(progress);
    if (group.owns(index)) {
      group.announce("the " + task);
      const Output output = run_forward(model, Batch(dataset, plan[index], group.device()));
      if (output.weight > 0) losses = {losses[0] + output.loss.item<double>(), losses[1] + 1};
    }
    ++progress.done;
    progress.amount += static_cast<double>(plan[index].size());
  }
  if (group.is_primary()) reporter.progress(progress);

  model.train();
  own_buffers.restore();
  group.sum(torch::from_blob(losses.data(), {2}, torch::kFloat64));
  Scores scores = collect_scores(model, group);
  scores["loss"] = losses[1] > 0 ? losses[0] / losses[1] : 0;
  return scores;
}

}  // namespace trainer
