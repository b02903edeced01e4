#pragma once

#include <memory>
#include <vector>

#include "trainer/diagnosis/slow_ranks.h"
#include "trainer/distributed/gradient_reducer.h"
#include "trainer/engine/non_finite.h"
#include "trainer/engine/control_record.h"

namespace trainer {

/// Takes the steps of the job. In each phase: forward, backward, reduce, normalize, regularize, clip and update.
class TrainStep {
 public:
  using UpdateHook = std::function<void(const Update&)>;

  TrainStep(
      const Dataset& dataset, TrainState& learner, Group& group, Reporter& reporter,
      UpdateHook before_update = [](const Update&) {});

  /// Runs this rank's share of step `number`, which begins at `position` of the epoch's `plan`. Returns a record for
  /// each phase. The last says whether any rank `wants_save`, or has been asked to stop.
  std::vector<ControlRecord> step(const BatchPlan& plan, const Position& position, int64_t number,
                               bool wants_save = false);

  /// This rank's seconds of data, compute and waiting, in the steps since the last call.
  [[nodiscard]] std::array<double, 3> take_seconds() { return std::exchange(seconds_, {}); }

  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  /// A phase's data parallelism, and the parameters that it reduces.
  struct Reduction {
    std::unique_ptr<DataParallel> parallel;
    std::vector<bool> reduced;
    std::vector<size_t> order;  ///< That of their arrival, which decides the buckets and so the order of summation.
  };

  void start_reduction(size_t phase, std::vector<torch::Tensor> parameters);
  ControlRecord run_phase(size_t phase, std::vector<OwnBatch>& batches);
  /// Appends the batch's loss to `losses`, if it counts.
  void run_batch(const OwnBatch& own, bool is_last, ControlRecord& record, std::vector<torch::Tensor>& losses);
  /// The active members of a phase that it does not reduce yet, which count as reduced from now on.
  [[nodiscard]] std::vector<torch::Tensor> take_newcomers(size_t phase, const std::vector<bool>& candidates);
  /// Returns the factor that makes the reduced gradients the step's, or nothing if they or a loss are not finite.
  [[nodiscard]] std::optional<double> finish_gradients(size_t phase, ControlRecord& record,
                                                       const std::vector<torch::Tensor>& own_losses) const;
  /// Returns the penalties.
  [[nodiscard]] std::vector<torch::Tensor> add_penalties(size_t phase, const ControlRecord& record) const;
  void update(size_t phase, const ControlRecord& record, double gradient_scale) const;

  const Experiment& experiment_;
  const Dataset& dataset_;
  TrainState& learner_;
  Group& group_;
  Reporter& reporter_;
  UpdateHook before_update_;
  std::vector<torch::Tensor> parameters_;
  std::vector<Reduction> reductions_;
  NonFinitePolicy non_finite_;
  SlowRankWatch slow_ranks_;
  std::array<double, 3> seconds_ = {};
  int64_t step_ = 0;
  bool wants_save_ = false;
};

}  // namespace trainer
