#pragma once

#include <functional>
#include <string>

#include "trainer/base/reporter.h"
#include "trainer/distributed/group.h"
#include "trainer/models/model.h"

namespace trainer {

/// The model's metrics over what all ranks have seen since the last call, which all of them get.
[[nodiscard]] Scores collect_scores(Model& model, Group& group);

/// Scores the model on the batches of `plan`, shared out among the ranks. All use rank 0's buffers, which are the
/// ones that are saved. The model's running metrics stay as they were. `task` names the progress bar.
/// Throws `Interrupted` on all ranks if any has been asked to stop.
[[nodiscard]] Scores evaluate(Model& model, const BatchSource& source, const BatchPlan& plan, const std::string& task,
                              Group& group, Reporter& reporter);

/// Gives `sink`, on the primary rank, a prediction for each row in order.
void predict(Model& model, const BatchSource& source, int64_t batch_size, Group& group, Reporter& reporter,
             const std::function<void(const Json&)>& sink);

}  // namespace trainer
