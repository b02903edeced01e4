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
  bool reaches_loss = false;
};

struct Observations {
  int64_t batches = 0;  ///< Those that had a loss.
  std::vector<Usage> usage;
};

/// Runs a few batches from across a plan of `batch_count`, shared out among the ranks. `forward(index)` runs one.
/// Which ones does not depend on the number of ranks, and all get the same result. Weights, gradients, buffers and
/// metrics stay as they were.
[[nodiscard]] Observations probe(Model& model, const Parameters& parameters, size_t batch_count,
                                 const std::function<Output(size_t)>& forward, Group& group);

}  // namespace trainer
