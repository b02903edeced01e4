#pragma once

#include <optional>

#include "trainer/distributed/data_parallel.h"
#include "trainer/training/learner.h"

namespace trainer {

/// The control record: what one step saw, summed over the ranks. Every decision is taken from it, so the ranks
/// cannot disagree.
struct StepRecord {
  double weight = 0;
  double loss_sum = 0;  ///< Over the batches that had a loss.
  double losses = 0;
  double rows = 0;
  std::vector<bool> reached;  ///< Which parameters got a gradient.
  std::optional<double> gradient_norm = std::nullopt;

  void sum_over(Group& group);
};

/// Takes one step of the job: forward, backward, reduce, normalize, clip and update.
class Stepper {
 public:
  Stepper(const Assignment& assignment, Learner& learner, Group& group, Reporter& reporter);

  /// Runs this rank's share of the step that begins at batch `first` of the epoch's `plan`.
  StepRecord step(const BatchPlan& plan, size_t first, int64_t epoch);

 private:
  void run_batch(const Batch& batch, bool is_last, StepRecord& record);
  void update(StepRecord& record);

  const Experiment& experiment_;
  const Dataset& dataset_;
  Learner& learner_;
  Group& group_;
  Reporter& reporter_;
  std::vector<torch::Tensor> parameters_;
  DataParallel parallel_;
  int64_t step_ = 0;
};

}  // namespace trainer
