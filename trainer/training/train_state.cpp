#include "trainer/training/train_state.h"

#include <fmt/format.h>

#include "trainer/diagnosis/exceptions.h"
#include "trainer/models/external_model.h"
#include "trainer/models/problem.h"
#include "trainer/training/engine_setup.h"
#include "trainer/training/setup_checks.h"

namespace trainer {
namespace {

TrainingLength length_of(const RunInputs& inputs, size_t batches_per_step) {
  const size_t batches = inputs.experiment.training_plan(*inputs.data.train, 0).size();
  const TrainerOptions& options = inputs.experiment.trainer;
  TrainingLength length{options.num_epochs, static_cast<int64_t>((batches + batches_per_step - 1) / batches_per_step)};
  if (!options.max_steps || batches == 0) return length;
  length.max_steps = *options.max_steps;
  const int64_t needed = ((length.max_steps - 1) / length.steps_per_epoch) + 1;
  length.epochs = (options.place / "num_epochs").given() ? std::min(length.epochs, needed) : needed;
  return length;
}

std::shared_ptr<Model> build_on_device(RunInputs& inputs, Group& group) {
  const Experiment& experiment = inputs.experiment;
  group.announce("model construction");
  torch::manual_seed(static_cast<uint64_t>(experiment.pytorch_seed));
  std::shared_ptr<Model> model = inputs.build_model();
  if (Problem* problem = problem_of(*model)) problem->fit_to(*inputs.data.train);
  move_to(*model, group.device());
  return model;
}

Parameters unpruned_parameters(const Model& model) {
  Parameters parameters = parameters_of(model);
  std::erase_if(parameters, [](const Parameter& parameter) { return is_pruned(parameter.tensor); });
  return parameters;
}

}  // namespace

TrainState::TrainState(RunInputs& inputs, Group& group, Reporter& reporter)
    : inputs_(inputs),
      experiment_(inputs.experiment),
      data_(inputs.data),
      group_(group),
      batches_per_step_(static_cast<size_t>(group.size() * experiment_.trainer.num_gradient_accumulation_steps)),
      length_(length_of(inputs, batches_per_step_)),
      amp_type_(experiment_.trainer.numerics.amp_type(group)),
      model_(build_on_device(inputs, group)),
      parameters_(unpruned_parameters(*model_)),
      frozen_(*model_),
      optimizers_(experiment_.trainer, *model_, parameters_, length_) {
  experiment_.trainer.numerics.advise(group.device(), amp_type_, experiment_.trainer.place);
  check_setup(inputs, *model_, parameters_, optimizers_, length_);
  reporter.diagnose_all(inputs.config.take_findings());
  engine_ = std::make_unique<GradientEngine>(view_of_model(*model_, parameters_), group, reporter,
                                             engine_options(inputs, optimizers_.fixed(), amp_type_, group));
  probe(reporter);
  if (experiment_.distributed && experiment_.distributed->shard_optimizer) shard_optimizers();
  if (const auto& options = experiment_.trainer.moving_average) average_.emplace(*options, parameters_);
}

void TrainState::shard_optimizers() {
  std::vector<bool> is_active;
  for (size_t i = 0; i < parameters_.size(); ++i) is_active.push_back(engine_->is_active(i));
  optimizers_.shard(group_, is_active);
}

void TrainState::begin_epoch(int64_t epoch, int64_t steps) {
  engine_->check_replicas(steps);
  call_model_hook("begin_epoch", 0, epoch, [&] { model_->begin_epoch(epoch); });
  try {
    engine_->check_replicas(steps);
  } catch (Error& error) {
    if (Diagnostic& failure = error.diagnostics().front(); failure.code == Code::replicas_differ) {
      failure.notes = {fmt::format("they were equal before the model's `begin_epoch({})`", epoch)};
      failure.with_help("do the same on all ranks there; the default generator gives them the same random numbers");
    }
    throw;
  }
  optimizers_.begin_epoch(epoch);
  probe_unfrozen(epoch);
}

/// Calls one of the model's hooks, with the same random numbers on all ranks.
void TrainState::call_model_hook(const char* hook, size_t kind, int64_t number,
                                 const std::function<void()>& call) const {
  seed_batch(experiment_.pytorch_seed, kHookEpoch, static_cast<size_t>(number), kind, group_.device());
  try {
    model_->place().blame(call);
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    if (is_out_of_memory(error) || is_device_failure(error)) throw;
    Diagnostic failure = model_->place().diagnose(
        Code::forward_failed, fmt::format("the model's `{}({})` failed: {}", hook, number, first_line_of_cause(error)));
    if (const ExternalModel* external = as_external(*model_)) external->add_frames(error, failure);
    throw Error(failure);
  }
}

void TrainState::complete_weights(const Path& file) const {
  frozen_.complete(
      file, *model_, [this] { return build_on_device(inputs_, group_); }, [this] { group_.announce("weight saving"); });
}

void TrainState::load(const std::optional<WeightsFile>& weights) const {
  BufferShapes shapes;
  if (weights) {
    for (const auto& [name, buffer] : buffers_of(*model_)) {
      if (engine_->forward_state().is_rewritten(name)) shapes[name] = weights->view(name).sizes().vec();
    }
  }
  resize_buffers(*model_, group_.gather(shapes).front().get<BufferShapes>());
  if (weights) {
    // Any other buffer that has grown since the save is a cache. It is kept, since the model may have stored its size.
    NamedTensors state = state_of(*model_);
    std::erase_if(state, [&](const auto& entry) { return weights->view(entry.first).sizes() != entry.second.sizes(); });
    load_state(state, *weights);
  }
  broadcast_state(engine_->model(), group_);
}

void TrainState::swap_moving_average() const {
  if (average_) average_->exchange();
}

}  // namespace trainer
