#pragma once

#include <functional>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/models/model.h"
#include "trainer/nn/parameters.h"

namespace trainer {

/// What the probe's batches did with one parameter. Autograd decides who learns; the rest explains why not.
struct Usage {
  int64_t gradients = 0;  ///< The number of batches that gave it one.
  bool read = false;
  bool read_to_evaluate = false;
  bool reaches_loss = false;
};

struct Observations {
  int64_t batches = 0;  ///< Those that had a loss.
  std::vector<Usage> usage;
};

/// The forward passes that a probe can choose from.
struct ProbeData {
  size_t training_batches = 0;
  std::function<Output(size_t index)> run_training_batch;
  /// A batch of each data set that will be scored, so that its mistakes do not wait for the end of an epoch.
  std::vector<Batch> evaluation_batches;
};

/// Runs a few training batches from across the data, shared out among the ranks. Which ones does not depend on the
/// number of ranks, and all get the same result. Weights, gradients, buffers and metrics stay as they were.
[[nodiscard]] Observations probe(Model& model, const Parameters& parameters, const ProbeData& data, Group& group);

}  // namespace trainer
