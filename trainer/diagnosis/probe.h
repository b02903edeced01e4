#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "trainer/diagnosis/gradient_norms.h"
#include "trainer/diagnosis/replay.h"
#include "trainer/diagnosis/trace.h"
#include "trainer/distributed/group.h"

namespace trainer {

/// What the probe did with one parameter. Autograd decides who learns; the rest explains why not.
/// Only the phases that train the parameter count, or all of them if none does.
struct Usage {
  int64_t losses = 0;     ///< The number of passes that had a loss while it was trainable.
  int64_t gradients = 0;  ///< The number of those that gave it a gradient.
  bool read = false;
  bool read_elsewhere = false;  ///< In evaluation, or in another phase.
  bool reaches_loss = false;
  std::optional<Cut> cut;
  bool trainable = false;  ///< In any pass; a model may switch it on and off.
  bool in_a_phase = false;
  double squared_norms = 0;  ///< The sum over its gradients.
};

/// The batches that a probe can choose from.
struct ProbeData {
  size_t training_batches = 0;
  /// A batch in a phase, with its `forward`. What this function does by itself is not traced.
  std::function<BatchInfo(size_t index, size_t phase)> batch = nullptr;
  /// A pass over each data set that will be scored, so that its errors do not wait for the end of an epoch.
  std::vector<ForwardPass> evaluations = {};
};

/// Runs a few training batches from across the data, shared out among the ranks. Which ones does not depend on the
/// number of ranks, and all get the same result. The parameters and buffers stay as they were.
/// `phases` says for each phase which parameters it trains.
[[nodiscard]] std::vector<Usage> probe_usage(const ModelView& model, const std::vector<std::vector<bool>>& phases,
                                             const ProbeData& data, const NormFunction& norms, Group& group);

}  // namespace trainer
