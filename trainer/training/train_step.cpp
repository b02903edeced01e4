#include "trainer/training/train_step.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "trainer/diagnosis/replay.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/launch/signals.h"
#include "trainer/diagnosis/saved_values.h"
#include "trainer/engine/gradients.h"

namespace trainer {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

TrainStep::TrainStep(const Dataset& dataset, TrainState& learner, Group& group, Reporter& reporter, UpdateHook before_update)
    : experiment_(learner.experiment),
      dataset_(dataset),
      learner_(learner),
      group_(group),
      reporter_(reporter),
      before_update_(std::move(before_update)),
      parameters_(tensors_of(learner.parameters)),
      reductions_(learner.phases.size()),
      non_finite_(learner, group, reporter) {
  for (size_t phase = 0; phase < reductions_.size(); ++phase) {
    reductions_[phase].reduced.resize(parameters_.size());
    start_reduction(phase, take_newcomers(phase, learner.phases[phase].members));
  }
}

void TrainStep::start_reduction(size_t phase, std::vector<torch::Tensor> parameters) {
  reductions_[phase].parallel.reset();
  reductions_[phase].parallel = std::make_unique<DataParallel>(group_, std::move(parameters),
                                                               experiment_.distributed.value_or(DistributedOptions()));
}

Json TrainStep::state() const {
  Json orders = Json::array();
  for (const Reduction& reduction : reductions_) orders.push_back(reduction.order);
  return {{"reduced", orders}, {"skipped", non_finite_.skipped_in_epoch()}};
}

void TrainStep::restore(const Json& state) {
  non_finite_.begin_epoch(state.at("skipped"));
  for (size_t phase = 0; phase < reductions_.size(); ++phase) {
    Reduction& reduction = reductions_[phase];
    state.at("reduced").at(phase).get_to(reduction.order);
    reduction.reduced.assign(parameters_.size(), false);
    std::vector<torch::Tensor> reduced;
    for (const size_t index : reduction.order) {
      reduction.reduced.at(index) = true;
      reduced.push_back(parameters_[index]);
    }
    start_reduction(phase, std::move(reduced));
  }
}

std::vector<torch::Tensor> TrainStep::take_newcomers(size_t phase, const std::vector<bool>& candidates) {
  std::vector<torch::Tensor> newcomers;
  std::vector<bool>& reduced = reductions_[phase].reduced;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!candidates[i] || reduced[i] || !learner_.usage->is_active(i)) continue;
    reduced[i] = true;
    reductions_[phase].order.push_back(i);
    newcomers.push_back(parameters_[i]);
  }
  return newcomers;
}

std::vector<ControlRecord> TrainStep::step(const BatchPlan& plan, const Position& position, int64_t number,
                                      bool wants_save) {
  const auto [epoch, first] = position;
  step_ = number;
  wants_save_ = wants_save;
  group_.begin_step(step_);
  if (first == 0) non_finite_.begin_epoch();
  const auto start = std::chrono::steady_clock::now();
  const double waited = group_.waiting_seconds();
  std::vector<OwnBatch> batches;
  for (size_t index = first; index < std::min(plan.size(), first + learner_.batches_per_step); ++index) {
    if (group_.owns(index)) batches.push_back({Batch(dataset_, plan[index], group_.device()), {epoch, index}});
  }
  const double data = seconds_since(start);
  std::vector<ControlRecord> records;
  for (size_t phase = 0; phase < learner_.phases.size(); ++phase) {
    records.push_back(experiment_.data_loader.size_place().blame([&] { return run_phase(phase, batches); }));
  }
  if (learner_.average) learner_.average->update(step_);
  if (const auto note = slow_ranks_.observe(records.front().forward_seconds)) reporter_.diagnose(*note);
  const DistributedOptions distributed = experiment_.distributed.value_or(DistributedOptions());
  if (distributed.broadcast_buffers) group_.broadcast(learner_.model->buffers());
  if (step_ % distributed.check_replicas_every == 0) check_replicas(learner_.parameters, step_, group_);
  const double waiting = group_.waiting_seconds() - waited;
  seconds_ = {seconds_[0] + data, seconds_[1] + seconds_since(start) - data - waiting, seconds_[2] + waiting};
  return records;
}

ControlRecord TrainStep::run_phase(size_t phase, std::vector<OwnBatch>& batches) {
  DataParallel& parallel = *reductions_[phase].parallel;
  const SavedValues buffers(learner_.model->buffers());
  ControlRecord record{.forward_seconds = std::vector<double>(static_cast<size_t>(group_.size())),
                    .reached = std::vector<bool>(parameters_.size()),
                    .trainable = std::vector<bool>(parameters_.size()),
                    .gradient_norms = std::vector<double>(parameters_.size())};
  std::vector<torch::Tensor> losses;
  for (OwnBatch& own : batches) {
    own.position.phase = phase;
    run_batch(own, &own == &batches.back(), record, losses);
  }
  if (batches.empty()) parallel.backward_and_average({});

  group_.announce(std::format("the update of step {}", step_));
  // The step waits for the device once, to measure. A regularizer changes the gradients after the record is known.
  const bool regularized = !learner_.model->regularizer().regexes.empty();
  if (!regularized) record.measure(parameters_, losses, {});
  record.stops = stop_requested() ? 1 : 0;
  record.saves = wants_save_ ? 1 : 0;
  record.sum_over(group_);
  if (record.weight > 0) learner_.usage->finish_step(learner_.phases[phase].members, record.reached, step_, reporter_);
  if (const std::vector<torch::Tensor> newcomers = take_newcomers(phase, record.reached); !newcomers.empty()) {
    parallel.admit(newcomers);
    if (!regularized) record.measure(parameters_, {}, {});
  }
  const auto scale = record.weight > 0 ? finish_gradients(phase, record, losses) : std::nullopt;
  record.skipped = record.weight > 0 && !scale;
  if (record.skipped) {
    buffers.restore();  // They may hold the NaN too.
    non_finite_.handle(batches, step_, learner_.phases[phase].name);
    buffers.restore();
  } else if (scale) {
    update(phase, record, *scale);
  }
  clear_gradients(parameters_);
  return record;
}

void TrainStep::run_batch(const OwnBatch& own, bool is_last, ControlRecord& record, std::vector<torch::Tensor>& losses) {
  const ForwardPass forward = [&] { return learner_.forward(own.batch, own.position); };
  group_.announce(std::format("the forward pass of step {}", step_));
  const auto start = std::chrono::steady_clock::now();
  const Output output = forward();
  record.forward_seconds[static_cast<size_t>(group_.rank())] += seconds_since(start);
  const bool counts = output.weight > 0;

  group_.announce(std::format("the backward pass of step {}", step_));
  learner_.usage->begin_batch();
  const torch::Tensor weighted = counts ? output.loss * output.weight : torch::Tensor();
  try {
    is_last ? reductions_[own.position.phase].parallel->backward_and_average(weighted) : accumulate_gradients(weighted);
  } catch (const std::exception& error) {
    throw Error(diagnose_backward_failure(error, *learner_.model, learner_.parameters, own.batch, forward));
  }

  record.rows += static_cast<double>(own.batch.size());
  if (!counts) return;
  record.weight += output.weight;
  losses.push_back(output.loss.detach().to(group_.device()));
  record.losses += 1;
  const std::vector<bool> reached = learner_.usage->finish_batch(
      learner_.phases[own.position.phase].members, [&] { return own.batch.origin(); }, step_, group_.rank());
  for (size_t i = 0; i < reached.size(); ++i) {
    record.reached[i] = record.reached[i] || reached[i];
    record.trainable[i] = record.trainable[i] || parameters_[i].requires_grad();
  }
}

std::optional<double> TrainStep::finish_gradients(size_t phase, ControlRecord& record,
                                                const std::vector<torch::Tensor>& own_losses) const {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (record.reached[i]) continue;
    clear_gradients({parameters_[i]});
    record.gradient_norms[i] = 0;
  }
  // The gradients are means over the ranks of weighted sums. One factor makes them weighted means, and clips them.
  double factor = group_.size() / record.weight;
  if (!learner_.model->regularizer().regexes.empty()) {
    scale_gradients(parameters_, std::exchange(factor, 1));
    record.measure(parameters_, own_losses, add_penalties(phase, record));
    group_.sum(torch::from_blob(&record.loss_sum, {1}, torch::kFloat64));
  }
  double squares = 0;
  for (double& norm : record.gradient_norms) {
    norm *= factor;
    squares += norm * norm;
  }
  record.gradient_norm = std::sqrt(squares);
  if (!std::isfinite(record.loss_sum) || !std::isfinite(record.gradient_norm)) return std::nullopt;
  return factor * std::min(1.0, experiment_.trainer.grad_norm.value_or(INFINITY) / (record.gradient_norm + 1e-6));
}

void TrainStep::update(size_t phase, const ControlRecord& record, double gradient_scale) const {
  if (const auto& scheduler = learner_.phases[phase].scheduler) scheduler->before_update(step_);
  if (const auto& limit = experiment_.trainer.grad_clipping) {
    scale_gradients(parameters_, std::exchange(gradient_scale, 1));
    clamp_gradients(parameters_, *limit);
  }
  Optimizer& optimizer = *learner_.phases[phase].optimizer;
  before_update_({step_, phase, record.rows, optimizer.groups(), gradient_scale, record.gradient_norm});
  optimizer.step(gradient_scale);
}

/// Every rank adds the same gradient, so it needs no reduction. Frozen and pruned parameters are spared.
std::vector<torch::Tensor> TrainStep::add_penalties(size_t phase, const ControlRecord& record) const {
  std::vector<torch::Tensor> penalties;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const auto& regularizer = learner_.regularizers[i];
    if (!regularizer || !reductions_[phase].reduced[i] || !record.trainable[i]) continue;
    const torch::Tensor values = parameters_[i].detach().set_requires_grad(true);
    values.mutable_grad() = parameters_[i].grad();
    const torch::Tensor penalty = regularizer->penalty(values);
    penalty.backward();
    parameters_[i].mutable_grad() = values.grad();
    penalties.push_back(penalty.detach());
  }
  return penalties;
}

}  // namespace trainer
