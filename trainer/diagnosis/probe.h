#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "trainer/diagnosis/batch_info.h"
#include "trainer/diagnosis/findings.h"
#include "trainer/diagnosis/gradient_norms.h"

namespace trainer {

/// The batches that a probe can choose from.
struct ProbeData {
  size_t training_batches = 0;
  /// A batch in a phase, with its `forward`. What this function does by itself is not traced.
  std::function<BatchInfo(size_t index, size_t phase)> batch = nullptr;
  /// A pass over each data set that will be scored, so that its errors do not wait for the end of an epoch.
  std::vector<ForwardPass> evaluations = {};
  /// A copy of the model on which these passes run, and which is thrown away. Without it, a probe may change the
  /// model's non-tensor state.
  std::optional<ModelView> copy = std::nullopt;
  size_t probed_batches = 8;
};

struct ProbeSettings {
  std::vector<std::vector<bool>> phases;  ///< For each phase, which parameters it trains.
  const NormFunction& norms;
  const UsagePolicy& policy;
};

/// Runs a few training batches from across the data, shared out among the ranks. Which ones does not depend on the
/// number of ranks, and all get the same result. Without a copy of the model, its parameters and buffers are restored,
/// except for a cache that has grown, and an initialization that would not run again.
[[nodiscard]] Findings run_probe(const ModelView& model, const ProbeData& data, const ProbeSettings& settings,
                                 Group& group);

}  // namespace trainer
