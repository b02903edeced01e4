#pragma once

#include "trainer/run/checkpoints.h"
#include "trainer/training/train_state.h"

// A learner's part of a checkpoint. All ranks call these together.
namespace trainer {

/// The weights, optimizers, average and frozen set, and each rank's own metrics and buffers.
[[nodiscard]] Snapshot take_snapshot(const TrainState& learner, Group& group);

/// Gives all ranks what the primary one has, in memory of their own.
[[nodiscard]] Snapshot share_snapshot(const Snapshot& primarys, Group& group);

/// The ranks may be more or fewer than those that took the snapshot.
void restore_snapshot(TrainState& learner, const Snapshot& snapshot, const Group& group);

}  // namespace trainer
