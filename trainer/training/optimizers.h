#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "trainer/engine/engine_options.h"
#include "trainer/experiment/trainer_options.h"
#include "trainer/run/checkpoints.h"
#include "trainer/run/report_recorder.h"
#include "trainer/training/sharded_optimizer.h"

namespace trainer {

/// What turns a step's gradients into updates: each phase's optimizer and scheduler, clipping and the regularizers.
class Optimizers {
 public:
  using UpdateHook = std::function<void(const Update&)>;

  /// Reports a phase that the model does not have, and a regex that matches nothing.
  Optimizers(const TrainerOptions& options, const Model& model, Parameters parameters, const TrainingLength& length);

  [[nodiscard]] size_t phase_count() const { return phases_.size(); }
  /// The parameters that must not learn: those of `no_grad`, and of a group with `requires_grad: false`.
  [[nodiscard]] const std::set<std::string>& fixed() const { return fixed_; }
  /// Reports each scheduler that cannot work without validation data.
  void check_without_validation() const;
  [[nodiscard]] std::vector<LearningRate> learning_rates() const;

  /// Makes this rank keep optimizer state only for its shard. `is_active` has a flag for each parameter.
  void shard(Group& group, const std::vector<bool>& is_active);

  /// Adds the regularizers' gradients to the `chosen` parameters', and returns the penalties.
  [[nodiscard]] std::vector<torch::Tensor> add_penalties(const std::vector<bool>& chosen) const;
  /// Sets the learning rate, clips the gradients, and updates the phase's parameters.
  void update(size_t phase, int64_t step, const ControlRecord& record, const UpdateHook& before_update) const;

  // These advance the schedulers.

  void begin_epoch(int64_t epoch) const;
  /// Advances the schedulers as the update of `step` did, when a run is resumed.
  void replay_step(int64_t step) const;
  void after_epoch(std::optional<double> score) const;

  /// All ranks call this together. The primary one gets the entire state, sharded or not.
  void save(Snapshot& snapshot) const;
  /// What this rank needs of the snapshot's tensor `name`: all of it, a slice, or an undefined tensor.
  [[nodiscard]] torch::Tensor own_part(const std::string& name, const torch::Tensor& tensor) const;
  /// The tensors of `snapshot` are results of `own_part`.
  void restore(const Snapshot& snapshot) const;
  /// Frees the optimizers' state. No update or snapshot may follow.
  void release() const;

 private:
  struct Phase {
    std::string name;  ///< Empty for the one phase of a config without `phases`.
    std::shared_ptr<Optimizer> optimizer;
    std::shared_ptr<Scheduler> scheduler;  ///< May be null.
    std::vector<Regex> members;            ///< Empty for all parameters.
    std::unique_ptr<ShardedOptimizer> shards = nullptr;

    /// Null if this rank holds none of the parameter's state.
    [[nodiscard]] Optimizer::State* own_state(const torch::Tensor& parameter) const {
      return shards ? shards->own_state(parameter) : &optimizer->state_of(parameter);
    }
  };

  void add_phase(const PhaseOptions& own, const TrainingLength& length);

  const TrainerOptions& options_;
  Parameters parameters_;
  std::vector<std::shared_ptr<Regularizer>> regularizers_;  ///< For each parameter; may be null.
  std::vector<Phase> phases_;
  std::set<std::string> fixed_;
};

}  // namespace trainer
