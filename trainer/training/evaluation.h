#pragma once

#include <string>

#include "trainer/distributed/group.h"
#include "trainer/io/reporter.h"
#include "trainer/models/model.h"

namespace trainer {

/// The model's metrics over what all ranks have seen since the last call, which all of them get.
[[nodiscard]] Scores collect_scores(Model& model, Group& group);

/// Scores the model on the batches of `plan`, shared out among the ranks. All use rank 0's buffers, which are the
/// ones that are saved. `task` names the progress bar.
[[nodiscard]] Scores evaluate(Model& model, const Dataset& dataset, const BatchPlan& plan, const std::string& task,
                              Group& group, Reporter& reporter);

}  // namespace trainer
