#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "trainer/engine/gradient_engine.h"
#include "trainer/experiment/run_inputs.h"
#include "trainer/kernels/fallback.h"
#include "trainer/training/frozen_base.h"
#include "trainer/training/optimizers.h"

namespace trainer {

class ModelCopy;

/// One rank's model and all that changes it: the gradient engine, the optimizers and the moving average.
/// All ranks make the same calls.
class TrainState {
 public:
  /// Builds, checks and probes the model. The errors that need a built model are thrown together. Delivers `start()`
  /// to `group`, even if the probe's verdict is then thrown.
  TrainState(RunInputs& inputs, Group& group, Reporter& reporter);

  [[nodiscard]] Model& model() const { return *model_; }
  [[nodiscard]] const GradientEngine& engine() const { return *engine_; }
  /// The run's summary, and the model's outline as the probe found it.
  [[nodiscard]] const RunRecord& start() const { return start_; }
  [[nodiscard]] const TrainingLength& length() const { return length_; }
  /// Over all ranks.
  [[nodiscard]] size_t batches_per_step() const { return batches_per_step_; }
  /// The autocast dtype in validation, if mixed precision applies there.
  [[nodiscard]] std::optional<torch::Dtype> validation_amp_type() const {
    return experiment_.trainer.numerics.use_amp_in_validation ? amp_type_ : std::nullopt;
  }
  [[nodiscard]] bool is_regularized() const { return !model_->regularizer().regexes.empty(); }
  [[nodiscard]] std::vector<LearningRate> learning_rates() const { return optimizers_.learning_rates(); }

  /// Calls `begin_epoch` on the model and the schedulers, and probes the parameters that the model unfreezes. `steps`
  /// is the number of steps taken so far.
  void begin_epoch(int64_t epoch, int64_t steps);
  /// Runs this rank's share of step `number`, which begins at `position` of the epoch's `plan`. Returns a record for
  /// each phase. The last says whether any rank `wants_save`, or has been asked to stop.
  std::vector<ControlRecord> step(const BatchPlan& plan, const Position& position, int64_t number, bool wants_save,
                                  const Optimizers::UpdateHook& before_update);
  /// After the epoch's last step.
  void finish_epoch() { engine_->finish_epoch(); }
  /// After the epoch's validation. `score` is empty if there was none.
  void step_schedulers(std::optional<double> score) const { optimizers_.after_epoch(score); }
  /// After the last step and the last snapshot.
  void release_optimizers() const { optimizers_.release(); }

  /// This rank's seconds spent loading data, computing and waiting, in the steps since the last call.
  [[nodiscard]] std::array<double, 3> take_seconds() { return std::exchange(seconds_, {}); }
  /// Swaps the weights with their moving average, if there is one. A second call undoes it.
  void swap_moving_average() const;
  /// The model's state dict, without the unchanged weights that LoRA has frozen.
  [[nodiscard]] NamedTensors weights_to_save() const { return frozen_.remove_from(state_of(*model_)); }
  /// Adds the tensors that `weights_to_save` omits to the weights in `file`.
  void complete_weights(const Path& file) const;
  /// Loads `weights`, which only the primary rank has, and broadcasts them to all ranks.
  void load(const std::optional<WeightsFile>& weights) const;

  /// The weights, optimizers, average and engine, and each rank's own metrics and buffers.
  [[nodiscard]] Snapshot snapshot() const;
  /// The primary rank reads its `checkpoint`, and broadcasts it. The result's state is null if there is none.
  [[nodiscard]] Snapshot read(const std::optional<Checkpoint>& checkpoint) const;
  /// Before `restore`: replays an earlier epoch for the model and the schedulers, with the steps `first` to `last`.
  void replay_epoch(int64_t epoch, int64_t first, int64_t last) const;
  /// The ranks may be more or fewer than those that took the snapshot.
  void restore(const Snapshot& snapshot);

 private:
  /// A batch and its place in the run, which decides its randomness.
  struct LoadedBatch {
    Batch batch;
    Position position;
  };

  using Batches = std::vector<std::shared_ptr<const LoadedBatch>>;

  void shard_optimizers();
  void call_model_hook(const char* hook, size_t kind, int64_t number, const std::function<void()>& call) const;

  void probe(Reporter& reporter);
  void probe_unfrozen(int64_t epoch);
  void agree_on_kernels();
  [[nodiscard]] std::vector<const BatchSource*> scored_sources() const;
  /// `last` always gets the batch that is being probed.
  [[nodiscard]] ProbeData probe_data(const ModelCopy& copy, Batches& last);

  [[nodiscard]] std::shared_ptr<const LoadedBatch> load_batch(const BatchPlan& plan, const Position& position) const;
  [[nodiscard]] Output forward(Model& model, const LoadedBatch& loaded, size_t phase);
  [[nodiscard]] BatchInfo info_of(Model& model, const std::shared_ptr<const LoadedBatch>& loaded, size_t phase);
  void prime(const BatchPlan& plan, const Position& position);
  ControlRecord run_phase(const Batches& batches, int64_t number, size_t phase, bool wants_save);
  void with_failure_context(const Batches& batches, const std::function<void()>& work) const;
  [[nodiscard]] Diagnostic add_batch_context(Diagnostic failure, const Batches& batches) const;

  [[nodiscard]] Json rank_state() const;
  void restore_rank_state(const Json& ranks) const;

  RunInputs& inputs_;
  const Experiment& experiment_;
  const Datasets& data_;
  Group& group_;
  size_t batches_per_step_;
  TrainingLength length_;
  std::optional<torch::Dtype> amp_type_;
  std::shared_ptr<Model> model_;
  Parameters parameters_;  ///< Those that were not pruned when the model was built.
  FrozenBase frozen_;
  Optimizers optimizers_;
  std::unique_ptr<GradientEngine> engine_;
  std::optional<MovingAverage> average_;
  KernelFallback kernels_;
  bool has_run_forward_ = false;  ///< Whether the model has run its first forward pass.
  RunRecord start_;
  std::array<double, 3> seconds_ = {};
};

}  // namespace trainer
