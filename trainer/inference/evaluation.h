#pragma once

#include <functional>
#include <string>

#include "trainer/base/reporter.h"
#include "trainer/distributed/group.h"
#include "trainer/models/model.h"

namespace trainer {

/// Merges the model's metrics across the ranks, returns their scores on every rank, and resets them.
[[nodiscard]] Scores collect_scores(Model& model, Group& group);

struct Evaluation {
  std::string task;               ///< Names the progress bar.
  bool tunes_thresholds = false;  ///< Tunes a multi-label model's thresholds on this data, and scores it with them.
  std::function<void(const Batch&, const Output&)> on_batch = {};  ///< Gets this rank's batches.
};

/// Scores the model on the batches of `plan`, divided among the ranks. All use rank 0's buffers, which are the
/// ones that are saved. The model's running metrics stay as they were.
/// Throws `Interrupted` on all ranks if any has been asked to stop.
[[nodiscard]] Scores evaluate(Model& model, const BatchSource& source, const BatchPlan& plan,
                              const Evaluation& evaluation, Group& group, Reporter& reporter);

}  // namespace trainer
