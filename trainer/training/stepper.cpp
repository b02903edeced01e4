#include "trainer/training/stepper.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "trainer/optim/gradients.h"

namespace trainer {
namespace {

Diagnostic non_finite(const Model& model, std::string_view what, double value, int64_t step) {
  return model.place()
      .diagnose(Code::non_finite,
                std::format("{} is {} in step {}", what, std::isnan(value) ? "NaN" : "infinite", step))
      .with_help("a lower learning rate or `trainer.grad_norm` may prevent this");
}

}  // namespace

void StepRecord::sum_over(Group& group) {
  const std::array scalars = {&weight, &loss_sum, &losses, &rows};
  std::vector<double> values(reached.begin(), reached.end());
  for (const double* scalar : scalars) values.push_back(*scalar);
  group.sum(torch::from_blob(values.data(), {std::ssize(values)}, torch::kFloat64));
  auto next = values.begin();
  for (auto&& flag : reached) flag = *next++ > 0;
  for (double* scalar : scalars) *scalar = *next++;
}

Stepper::Stepper(const Assignment& assignment, Learner& learner, Group& group, Reporter& reporter)
    : experiment_(assignment.experiment),
      dataset_(assignment.corpus.train),
      learner_(learner),
      group_(group),
      reporter_(reporter),
      parameters_(tensors_of(learner.usage->parameters())),
      parallel_(group, learner.usage->active(), experiment_.distributed.value_or(DistributedOptions())) {}

StepRecord Stepper::step(const BatchPlan& plan, size_t first, int64_t epoch) {
  ++step_;
  std::vector<size_t> own;
  for (size_t index = first; index < std::min(plan.size(), first + learner_.batches_per_step); ++index) {
    if (group_.owns(index)) own.push_back(index);
  }
  StepRecord record{.reached = std::vector<bool>(parameters_.size())};
  for (const size_t index : own) {
    experiment_.seed_batch(epoch, index, group_.device());
    run_batch(Batch(dataset_, plan[index], group_.device()), index == own.back(), record);
  }
  if (own.empty()) parallel_.backward_and_average({});

  group_.announce(std::format("the update of step {}", step_));
  record.sum_over(group_);
  parallel_.admit(learner_.usage->finish_step(record.reached, step_, reporter_));
  if (record.weight > 0) update(record);
  clear_gradients(parameters_);
  if (experiment_.distributed && experiment_.distributed->broadcast_buffers)
    group_.broadcast(learner_.model->buffers());
  return record;
}

void Stepper::run_batch(const Batch& batch, bool is_last, StepRecord& record) {
  group_.announce(std::format("the forward pass of step {}", step_));
  const Output output = run_forward(*learner_.model, batch);
  const bool counts = output.weight > 0;
  const double loss = counts ? output.loss.item<double>() : 0;
  if (!std::isfinite(loss)) {
    Diagnostic diagnostic = non_finite(*learner_.model, "the loss", loss, step_);
    diagnostic.ranks = {group_.rank()};
    throw Error(diagnostic.with_note(std::format("the batch, on rank {}, has {}", group_.rank(), batch.origin())));
  }

  group_.announce(std::format("the backward pass of step {}", step_));
  const torch::Tensor weighted = counts ? output.loss * output.weight : torch::Tensor();
  if (is_last) {
    parallel_.backward_and_average(weighted);
  } else {
    accumulate_gradients(weighted);
  }

  record.rows += static_cast<double>(batch.size());
  if (!counts) return;
  record.weight += output.weight;
  record.loss_sum += loss;
  record.losses += 1;
  const std::vector<bool> reached = learner_.usage->finish_batch(batch, step_, group_.rank());
  for (size_t i = 0; i < reached.size(); ++i) record.reached[i] = record.reached[i] || reached[i];
}

void Stepper::update(StepRecord& record) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!record.reached[i]) clear_gradients({parameters_[i]});
  }
  // The gradients are means over the ranks of weighted sums. One factor makes them weighted means, and clips them.
  double factor = group_.size() / record.weight;
  if (const auto limit = experiment_.trainer.grad_norm) {
    const double norm = factor * gradient_norm(parameters_);
    if (!std::isfinite(norm)) throw Error(non_finite(*learner_.model, "the gradient", norm, step_));
    record.gradient_norm = norm;
    factor *= std::min(1.0, *limit / (norm + 1e-6));
  }
  scale_gradients(parameters_, factor);
  if (learner_.scheduler) learner_.scheduler->before_update(step_);
  learner_.optimizer->step();
}

}  // namespace trainer
