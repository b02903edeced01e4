#pragma once

#include <vector>

#include "trainer/base/reporter.h"
#include "trainer/engine/engine_options.h"
#include "trainer/engine/micro_batch.h"

namespace trainer {

/// Skips or rejects a step whose loss or gradient is not finite. All ranks call it together.
class NonFinitePolicy {
 public:
  /// The arguments must outlive this.
  NonFinitePolicy(const ModelView& model, const NonFiniteOptions& options, Group& group, Reporter& reporter)
      : model_(model), options_(options), group_(group), reporter_(reporter) {}

  void begin_epoch(int64_t already_skipped = 0) { skipped_in_epoch_ = already_skipped; }
  [[nodiscard]] int64_t skipped_in_epoch() const { return skipped_in_epoch_; }

  /// Whether any rank has a batch whose gradient is not finite under any loss scale. It replays those of `batches` that
  /// can be replayed, which changes the model's buffers.
  [[nodiscard]] bool is_singular(const std::vector<MicroBatch>& batches) const;

  /// Returns if the phase is to skip its update, and throws `non-finite` otherwise. To find the cause, it may replay
  /// `batches`, which changes the model's buffers.
  void handle(const std::vector<MicroBatch>& batches, int64_t step, const std::string& phase);

 private:
  [[nodiscard]] Json examine(const std::vector<MicroBatch>& batches) const;
  [[nodiscard]] Diagnostic diagnose(const std::vector<MicroBatch>& batches, int64_t step,
                                    const std::string& phase) const;

  const ModelView& model_;
  const NonFiniteOptions& options_;
  Group& group_;
  Reporter& reporter_;
  int64_t skipped_in_epoch_ = 0;
  int64_t last_skipped_step_ = 0;
  int64_t warnings_ = 0;
};

}  // namespace trainer
