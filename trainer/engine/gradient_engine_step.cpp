// The engine's step, from `begin_step` to `finish_step`.

#include <cmath>
#include <numeric>

#include "trainer/diagnosis/mistakes.h"
#include "trainer/diagnosis/replay.h"
#include "trainer/engine/gradient_engine.h"
#include "trainer/engine/gradients.h"

namespace trainer {
namespace {

/// Scales in at least float32, since a scaled float16 loss could overflow.
torch::Tensor weighted_loss(const torch::Tensor& loss, double weight, std::optional<double> scale) {
  if (!scale) return loss * weight;
  return loss.to(torch::promote_types(loss.scalar_type(), torch::kFloat32)) * (weight * *scale);
}

}  // namespace

void GradientEngine::begin_step(int64_t number, size_t phase) {
  // The previous step's update is done by now, whoever made it.
  const int64_t previous = std::exchange(number_, number);
  const bool is_due = previous > 0 && previous != number && previous % options_.check_replicas_every == 0;
  if (is_due && !options_.is_attached) check_replicas(previous);
  group_.begin_step(number);
  phases_.at(phase).reducer();
  SavedValues buffers =
      options_.is_attached ? SavedValues([] { return NamedTensors(); }) : forward_state_.save_untrained();
  step_.emplace(Step{phase, std::move(buffers), ControlRecord(tensors_.size(), group_.size())});
}

GradientEngine::Step& GradientEngine::current_step() {
  if (!step_) begin_step(number_ + 1);
  return step_.value();
}

GradientHooks::Listener GradientEngine::reducing_listener(Step& step, const std::function<void()>& then) {
  GradientReducer& reducer = phases_[step.phase].reducer();
  step.late_gradients.resize(tensors_.size());
  // Re-entrant checkpointing may add to a gradient whose bucket is already being reduced.
  const auto keep = [&step](size_t index, const torch::Tensor& late) {
    add_to(step.late_gradients[index], late.clone());
  };
  return {.on_start = [&reducer] { reducer.begin(); },
          .on_ready = [this, &reducer](size_t index) { reducer.mark_ready(tensors_[index]); },
          .on_late = keep,
          .on_end =
              [&step, &reducer, then] {
                step.reduced = true;
                reducer.finish(then);
              }};
}

void GradientEngine::begin_batch() {
  Step& step = current_step();
  close_batch(step);
  take_inner_gradients(step, 0);
  step.earlier_gradients = std::make_unique<GradientStash>(tensors_);
}

/// Adds the gradients of backward passes inside the forward pass, times `weight`, to those of the earlier batches.
void GradientEngine::take_inner_gradients(Step& step, double weight) const {
  step.reached_in_forward.clear();
  if (!step.earlier_gradients) return;
  const std::vector<torch::Tensor> inner = step.earlier_gradients->received();
  step.earlier_gradients.reset();
  for (size_t i = 0; i < inner.size() && weight > 0; ++i) {
    if (!inner[i].defined()) continue;
    add_to(tensors_[i].mutable_grad(), inner[i] * (weight * loss_scale().value_or(1)));
    step.reached_in_forward.push_back(i);
  }
}

void GradientEngine::prepare_for_backward(MicroBatch batch) { open_batch(std::move(batch), 1); }

void GradientEngine::open_batch(MicroBatch batch, double late_factor) {
  Step& step = current_step();
  TORCH_CHECK(!step.reduced, "the step's gradients have been reduced, so `finish_step` must come next");
  close_batch(step);
  take_inner_gradients(step, batch.weight);
  group_.announce_in_step("the backward pass");
  if (batch.synchronize) {
    hooks_.watch(batch.loss, phases_[step.phase].reduced(), reducing_listener(step, batch.after_backward), late_factor);
  } else {
    hooks_.watch(batch.loss, {}, {.on_end = batch.after_backward}, late_factor);
  }
  if (batch.loss.defined()) batch.loss = batch.loss.detach();  // Lets the graph be freed after the backward pass.
  step.batches.push_back(std::move(batch));
  step.has_open_batch = true;
}

void GradientEngine::backward(MicroBatch batch) {
  if (!batch.loss.defined() || !(batch.weight > 0)) batch.weight = 0;
  if (batch.weight > 0) require_scalar_loss(batch.loss, model_.locate);
  // A user's hook, such as one that clips, must see unweighted gradients. Weighting each gradient on arrival costs an
  // extra pass over them all, so otherwise the weight goes on the loss.
  const bool weighs_late = batch.weight > 0 && batch.weight != 1 && hooks_.are_visible(batch.loss);
  const double late_factor = weighs_late ? batch.weight : 1;
  const torch::Tensor weighted =
      batch.weight > 0 ? weighted_loss(batch.loss, batch.weight / late_factor, loss_scale()) : torch::Tensor();
  const BatchInfo info = batch.info;
  open_batch(std::move(batch), late_factor);
  try {
    if (weighted.defined() && weighted.requires_grad()) weighted.backward();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    if (group_.is_in_collective()) throw;  // A communication failure, not the model's.
    hooks_.stop();
    throw Error(diagnose_backward_failure(error, model_, info));
  }
}

/// Adds the last batch to the record, now that its backward pass is over. Returns the parameters that it reached.
std::vector<bool> GradientEngine::close_batch(Step& step) {
  if (!std::exchange(step.has_open_batch, false)) return std::vector<bool>(tensors_.size());
  std::vector<bool> arrived = hooks_.stop();
  for (const size_t index : step.reached_in_forward) arrived[index] = true;
  const MicroBatch& batch = step.batches.back();
  ControlRecord& record = step.record;
  record.batches += 1;
  record.rows += batch.rows;
  if (group_.size() > 1) record.forward_seconds[static_cast<size_t>(group_.rank())] += batch.forward_seconds();
  if (batch.weight == 0) return arrived;
  record.losses += 1;
  record.weight += batch.weight;

  const std::vector<bool>& members = phases_[step.phase].members();
  usage_.check_batch(members, arrived, batch.info, number_, group_.rank());
  for (size_t i = 0; i < tensors_.size(); ++i) {
    record.reached[i] = record.reached[i] || (members[i] && arrived[i]);
    record.trainable[i] = record.trainable[i] || tensors_[i].requires_grad();
  }
  return arrived;
}

/// All-reduces the record, and then the gradients that the buckets have missed. Returns whether there were any.
bool GradientEngine::reduce_record(Step& step) {
  ControlRecord& record = step.record;
  PhaseReduction& phase = phases_[step.phase];
  record.late_gradients = static_cast<double>(std::ranges::count_if(step.late_gradients, &torch::Tensor::defined));
  record.all_reduce(group_);
  if (record.weight > 0) usage_.finish_step(phase.members(), record.reached, number_, reporter_);
  const bool have_joined = phase.admit(record.reached, usage_);
  return reduce_late_gradients(step) || have_joined;
}

ControlRecord GradientEngine::finish_step(const StepEnd& end) {
  Step& step = current_step();
  ControlRecord& record = step.record;
  close_batch(step);
  take_inner_gradients(step, 0);
  if (!step.reduced) hooks_.run_empty_pass(reducing_listener(step, [] {}));

  group_.announce_in_step("the update");
  // A step has one host synchronization, to read the norms. With penalties it comes later, after they are added.
  if (!end.add_penalties) read_norms(step, /*with_losses=*/true, {});
  record.stops = end.wants_stop ? 1 : 0;
  record.saves = end.wants_save ? 1 : 0;
  record.fallbacks = end.fell_back ? 1 : 0;
  const bool is_last_phase = step.phase + 1 == phases_.size();
  record.new_shapes = is_last_phase && forward_state_.has_new_shapes() ? 1 : 0;
  const bool have_changed = reduce_record(step);
  if (end.add_penalties ? zeros_.is_waiting_for(record.reached) : have_changed) {
    read_norms(step, /*with_losses=*/false, {});
  }
  const std::vector<double> norms_without_penalties = record.gradient_norms;
  if (record.weight > 0) normalize(step, end);
  if (record.skipped) handle_non_finite(step);
  if (record.has_update()) reporter_.diagnose_all(zeros_.observe(record.reached, norms_without_penalties));
  if (record.has_update() && scaler_) scaler_->count_good_step();
  if (!record.has_update()) clear_gradients(tensors_);

  if (step.phase == 0) {
    if (const auto note = slow_ranks_.observe(record.forward_seconds)) reporter_.diagnose(*note);
  }
  if (is_last_phase) forward_state_.synchronize(record.new_shapes > 0, !step.batches.empty());
  ControlRecord result = std::move(record);
  step_.reset();
  return result;
}

/// Returns whether any rank had a late gradient.
bool GradientEngine::reduce_late_gradients(const Step& step) const {
  if (step.record.late_gradients == 0) return false;
  std::vector<bool> own;
  for (const torch::Tensor& late : step.late_gradients) own.push_back(late.defined());
  const std::vector<Json> ranks = group_.gather(own);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (std::ranges::none_of(ranks, [i](const Json& flags) { return flags[i] == true; })) continue;
    const torch::Tensor late =
        own[i] ? step.late_gradients[i].contiguous() : tensors_[i].new_zeros(tensors_[i].sizes());
    group_.sum(late);
    add_to(tensors_[i].mutable_grad(), late.div_(group_.size()));
  }
  return true;
}

/// Reads the gradients' norms from the device, and with them the rank's losses and `penalties`.
void GradientEngine::read_norms(Step& step, bool with_losses, const std::vector<torch::Tensor>& penalties) const {
  std::vector<torch::Tensor> scalars;
  std::vector<double> weights;
  for (const MicroBatch& batch : step.batches) {
    if (!with_losses || batch.weight == 0 || !batch.loss.defined()) continue;
    scalars.push_back(batch.loss.to(group_.device()));
    weights.push_back(batch.weight);
  }
  scalars.insert(scalars.end(), penalties.begin(), penalties.end());
  Readings readings = read_norms_and_scalars(tensors_, scalars, options_.norms);

  ControlRecord& record = step.record;
  for (size_t i = 0; i < weights.size(); ++i) {
    record.loss_sum += readings.scalars[i];
    record.weighted_loss_sum += readings.scalars[i] * weights[i];
  }
  record.penalty = std::accumulate(readings.scalars.begin() + std::ssize(weights), readings.scalars.end(), 0.0);
  record.gradient_norms = std::move(readings.norms);
}

void GradientEngine::normalize(Step& step, const StepEnd& end) const {
  ControlRecord& record = step.record;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (record.reached[i]) continue;
    clear_gradients({tensors_[i]});
    record.gradient_norms[i] = 0;
  }
  // The gradients are means over the ranks of weighted sums.
  record.gradient_scale = group_.size() / (record.weight * loss_scale().value_or(1));
  if (end.add_penalties) {
    scale_gradients(tensors_, std::exchange(record.gradient_scale, 1));
    std::vector<bool> penalized = phases_[step.phase].reduced();
    for (size_t i = 0; i < penalized.size(); ++i) penalized[i] = penalized[i] && record.trainable[i];
    read_norms(step, /*with_losses=*/true, end.add_penalties(penalized));
    record.all_reduce_losses(group_);
  }
  double squares = 0;
  for (double& norm : record.gradient_norms) {
    norm *= record.gradient_scale;
    squares += norm * norm;
  }
  record.gradient_norm = std::sqrt(squares);
  record.skipped = !std::isfinite(record.loss_sum) || !std::isfinite(record.gradient_norm);
}

void GradientEngine::handle_non_finite(const Step& step) {
  step.buffers.restore();  // They may hold the NaN too.
  const bool may_have_overflowed = scaler_ && scaler_->can_back_off() && std::isfinite(step.record.loss_sum);
  if (may_have_overflowed && !non_finite_.is_singular(step.batches)) {
    scaler_->back_off();
  } else {
    step.buffers.restore();
    non_finite_.handle(step.batches, number_, options_.phases[step.phase].name);
  }
  step.buffers.restore();
}

}  // namespace trainer
