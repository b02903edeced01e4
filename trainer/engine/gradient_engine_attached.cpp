// The engine's step under `EngineOptions::is_attached`, where autograd hooks drive it.

#include "trainer/engine/gradient_engine.h"
#include "trainer/engine/gradients.h"

namespace trainer {

void GradientEngine::enter_backward(MicroBatch batch) {
  Step& step = current_step();
  close_batch(step);
  step.batches = {std::move(batch)};  // Passes that never synchronize would pile up.
  step.has_open_batch = true;
  const MicroBatch& open = step.batches.back();
  if (!open.synchronize) {
    hooks_.watch_running({}, {.on_end = open.after_backward});
    return;
  }
  for (size_t i = 0; i < tensors_.size(); ++i) step.record.had_gradient[i] = tensors_[i].grad().defined();
  hooks_.watch_running(phases_[step.phase].reduced(), reducing_listener(step, open.after_backward));
}

std::vector<bool> GradientEngine::finish_backward() {
  Step& step = current_step();
  std::vector<bool> arrived = close_batch(step);
  for (size_t i = 0; i < arrived.size() && step.reduced; ++i) {
    step.record.had_gradient[i] = step.record.had_gradient[i] || arrived[i];
  }
  return arrived;
}

bool GradientEngine::recover() {
  if (!hooks_.has_failed()) return false;
  hooks_.stop();
  phases_[current_step().phase].discard_reducer();
  step_.reset();
  --number_;
  return true;
}

void GradientEngine::reduce_without_batch() {
  hooks_.run_empty_pass(reducing_listener(current_step(), [] {}));
}

ControlRecord GradientEngine::finish_reduction(std::vector<double> extras, std::optional<int> buffer_source) {
  Step step = std::move(current_step());
  step_.reset();
  ControlRecord& record = step.record;
  record.extras = std::move(extras);
  record.new_shapes = buffer_source && forward_state_.has_new_shapes() ? 1 : 0;
  std::ignore = reduce_record(step);
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!record.had_gradient[i]) clear_gradients({tensors_[i]});
  }
  if (buffer_source) forward_state_.synchronize(record.new_shapes > 0, !step.batches.empty(), *buffer_source);
  return std::move(record);
}

void GradientEngine::set_communication_hook(ReducerOptions::HookFactory make_hook) {
  options_.reducer.make_hook = std::move(make_hook);
  for (PhaseReduction& phase : phases_) phase.discard_reducer();
}

void GradientEngine::freeze_all() {
  usage_.apply(std::vector(tensors_.size(), Treatment::frozen));
  for (PhaseReduction& phase : phases_) phase.reset(usage_);
}

}  // namespace trainer
