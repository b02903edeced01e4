#pragma once

#include <memory>
#include <vector>

#include "trainer/distributed/data_parallel.h"
#include "trainer/training/non_finite.h"
#include "trainer/training/step_record.h"

namespace trainer {

/// Takes the steps of the job. In each phase: forward, backward, reduce, normalize, regularize, clip and update.
class Stepper {
 public:
  Stepper(const Dataset& dataset, Learner& learner, Group& group, Reporter& reporter);

  /// Runs this rank's share of the step that begins at batch `first` of the epoch's `plan`.
  /// Returns a record for each phase.
  std::vector<StepRecord> step(const BatchPlan& plan, size_t first, int64_t epoch);

  [[nodiscard]] int64_t steps_taken() const { return step_; }

 private:
  /// A phase's data parallelism, and the parameters that it reduces.
  struct Reduction {
    std::unique_ptr<DataParallel> parallel;
    std::vector<bool> reduced;
  };

  StepRecord run_phase(size_t phase, std::vector<OwnBatch>& batches);
  void run_batch(const OwnBatch& own, bool is_last, StepRecord& record);
  /// The active members of a phase that it does not reduce yet, which count as reduced from now on.
  [[nodiscard]] std::vector<torch::Tensor> take_newcomers(size_t phase, const std::vector<bool>& candidates);
  /// Turns the reduced gradients into the step's. Returns whether they are finite.
  [[nodiscard]] bool finish_gradients(size_t phase, StepRecord& record) const;
  [[nodiscard]] double add_penalty(size_t phase, const StepRecord& record) const;

  const Experiment& experiment_;
  const Dataset& dataset_;
  Learner& learner_;
  Group& group_;
  Reporter& reporter_;
  std::vector<torch::Tensor> parameters_;
  std::vector<Reduction> reductions_;
  NonFinitePolicy non_finite_;
  int64_t step_ = 0;
};

}  // namespace trainer
