#pragma once

#include <vector>

#include "trainer/training/train_state.h"

namespace trainer {

/// A batch that a rank runs in a step.
struct OwnBatch {
  Batch batch;
  BatchPosition position;
};

/// Decides what follows a step whose loss or gradient is not finite. All ranks call it together.
class NonFinitePolicy {
 public:
  NonFinitePolicy(const TrainState& learner, Group& group, Reporter& reporter)
      : learner_(learner), group_(group), reporter_(reporter) {}

  void begin_epoch(int64_t already_skipped = 0) { skipped_in_epoch_ = already_skipped; }
  [[nodiscard]] int64_t skipped_in_epoch() const { return skipped_in_epoch_; }

  /// Returns if the phase is to skip its update, and throws `non-finite` otherwise. To find the cause, it may run
  /// `batches` again, which changes the model's buffers but not its metrics.
  void handle(const std::vector<OwnBatch>& batches, int64_t step, const std::string& phase);

 private:
  [[nodiscard]] Json replay(const std::vector<OwnBatch>& batches) const;
  [[nodiscard]] Diagnostic diagnose(const std::vector<OwnBatch>& batches, int64_t step, const std::string& phase);

  const TrainState& learner_;
  Group& group_;
  Reporter& reporter_;
  int64_t skipped_in_epoch_ = 0;
  int64_t last_skipped_step_ = 0;
  int64_t warnings_ = 0;
};

}  // namespace trainer
