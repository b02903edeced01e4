// A step: from the plan to batches, losses, gradients and the update.

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "trainer/diagnosis/exceptions.h"
#include "trainer/engine/gradients.h"
#include "trainer/kernels/autocast.h"
#include "trainer/launch/signals.h"
#include "trainer/models/failures.h"
#include "trainer/training/model_copy.h"
#include "trainer/training/train_state.h"

namespace trainer {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The loss of a batch of weight 0 is dropped.
torch::Tensor counted_loss(const Output& output) { return output.weight > 0 ? output.loss : torch::Tensor(); }

}  // namespace

std::vector<ControlRecord> TrainState::step(const BatchPlan& plan, const Position& position, int64_t number,
                                            bool wants_save, const Optimizers::UpdateHook& before_update) {
  const auto start = std::chrono::steady_clock::now();
  const double waited = group_.waiting_seconds();
  Batches batches;
  for (size_t index = position.batch; index < std::min(plan.size(), position.batch + batches_per_step_); ++index) {
    try {
      if (group_.owns(index)) batches.push_back(load_batch(plan, {position.epoch, index}));
    } catch (Error& error) {
      error.diagnostics().front().with_note(
          fmt::format("rank {} was making a batch of step {}", group_.rank(), number));
      throw;
    }
  }
  const double loading = seconds_since(start);
  if (!std::exchange(has_run_forward_, true) && !group_.owns(position.batch)) prime(plan, position);

  std::vector<ControlRecord> records;
  for (size_t phase = 0; phase < optimizers_.phase_count(); ++phase) {
    with_failure_context(batches, [&] {
      const ControlRecord& record = records.emplace_back(run_phase(batches, number, phase, wants_save));
      if (record.fallbacks > 0) kernels_.stay_plain();
      if (record.has_update()) optimizers_.update(phase, number, record, before_update);
    });
    for (const Parameter& parameter : parameters_) clear_gradients({parameter.tensor});
  }
  if (std::ranges::any_of(records, &ControlRecord::has_update)) {
    const torch::NoGradGuard no_grad;
    call_model_hook("after_update", 1, number, [&] { model_->after_update(number); });
  }
  if (average_) average_->update(number);

  const double waiting = group_.waiting_seconds() - waited;
  seconds_ = {seconds_[0] + loading, seconds_[1] + seconds_since(start) - loading - waiting, seconds_[2] + waiting};
  return records;
}

std::shared_ptr<const TrainState::LoadedBatch> TrainState::load_batch(const BatchPlan& plan,
                                                                      const Position& position) const {
  seed_loading(experiment_.pytorch_seed, position.epoch, position.batch);
  return std::make_shared<const LoadedBatch>(data_.train->batch(plan[position.batch], group_.device()), position);
}

void TrainState::prime(const BatchPlan& plan, const Position& position) {
  engine_->prime([&] { return forward(*model_, *load_batch(plan, position), 0).loss; });
}

/// Runs `work`, the passes over `batches`. An out-of-memory error is located at the batch size option, and a device
/// failure names the batches' rows.
void TrainState::with_failure_context(const Batches& batches, const std::function<void()>& work) const {
  try {
    experiment_.data_loader.size_place().blame(work);
  } catch (const Error& error) {
    if (error.diagnostics().front().code != Code::device_failed) throw;
    throw Error(add_batch_context(error.diagnostics().front(), batches));
  } catch (const std::exception& error) {
    if (!is_device_failure(error)) throw;
    Diagnostic failure = diagnose_device_failure(error);
    model_->place().locate(failure);
    throw Error(add_batch_context(failure, batches));
  }
}

/// A kernel's failure surfaces in a later call, at the latest in the step's host synchronization, so any of the rank's
/// batches may have caused it. They are rerun on the CPU, which reports an out-of-range index at once with any weights.
Diagnostic TrainState::add_batch_context(Diagnostic failure, const Batches& batches) const {
  failure.notes.clear();
  for (const auto& loaded : batches) {
    failure.with_note(
        fmt::format("{} has {}", batches.size() == 1 ? "the batch" : "a batch of the step", loaded->batch.origin()));
  }
  const ModelCopy blank(inputs_);
  const auto forward = [&](const Batch& row) { std::ignore = blank.model().forward(row); };
  for (const auto& loaded : batches) {
    group_.announce("the search for a failing row");
    if (name_failing_row(loaded->batch, torch::kCPU, forward, std::nullopt, failure)) break;
  }
  return failure;
}

ControlRecord TrainState::run_phase(const Batches& batches, int64_t number, size_t phase, bool wants_save) {
  engine_->begin_step(number, phase);
  for (const auto& loaded : batches) {
    group_.announce_in_step("the forward pass");
    engine_->begin_batch();
    Output output;
    const Duration seconds = time_on(group_.device(), [&] { output = forward(*model_, *loaded, phase); });
    engine_->backward({.loss = counted_loss(output),
                       .weight = output.weight,
                       .synchronize = loaded == batches.back(),
                       .rows = static_cast<double>(loaded->batch.size()),
                       .forward_seconds = seconds,
                       .info = info_of(*model_, loaded, phase)});
  }
  StepEnd end{.wants_stop = stop_requested(), .wants_save = wants_save, .fell_back = kernels_.is_needed()};
  if (is_regularized()) {
    end.add_penalties = [this](const std::vector<bool>& chosen) { return optimizers_.add_penalties(chosen); };
  }
  return engine_->finish_step(end);
}

/// Gives the same result on any rank, and at each call.
Output TrainState::forward(Model& model, const LoadedBatch& loaded, size_t phase) {
  const TrainerOptions& options = experiment_.trainer;
  seed_batch(experiment_.pytorch_seed, loaded.position.epoch, loaded.position.batch, phase, group_.device());
  const Autocast autocast(group_.device(), amp_type_);
  return run_forward_with(kernels_, model, loaded.batch, options.phases.empty() ? "" : options.phases[phase].name);
}

BatchInfo TrainState::info_of(Model& model, const std::shared_ptr<const LoadedBatch>& loaded, size_t phase) {
  return {.forward = [this, &model, loaded, phase] { return counted_loss(forward(model, *loaded, phase)); },
          .origin = [loaded] { return loaded->batch.origin(); },
          .explain =
              [this, loaded](const std::exception& error) {
                return diagnose_exception(error, Code::backward_failed, *model_, loaded->batch);
              }};
}

}  // namespace trainer
