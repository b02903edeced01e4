#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/diagnosis/gradient_norms.h"
#include "trainer/diagnosis/replicas.h"
#include "trainer/diagnosis/usage_policy.h"
#include "trainer/distributed/reducer_options.h"

namespace trainer {

/// A loss and the parameters that it trains, such as a GAN's generator. A step runs each phase in turn.
struct PhaseInfo {
  std::string name = {};  ///< For messages. Empty where there is only one.
  NamePredicate trains = [](const std::string&) { return true; };
};

/// How to handle a step whose loss or gradient is NaN or infinite.
struct NonFiniteOptions {
  /// How many such steps an epoch may skip. Unset, the first one is an error.
  std::optional<int64_t> max_skipped_steps = std::nullopt;
  /// Appended to the error's help: how the user can skip such steps.
  std::string skip_help = {};
  /// The help if a batch could not be replayed: how the user can enable replays.
  std::string replay_help = {};
};

/// What the ranks compare at the start, and then take from rank 0.
enum class InitialSync { everything, parameters, nothing };

struct EngineOptions {
  ReducerOptions reducer = {};
  BufferPolicy buffers = BufferPolicy::broadcast;
  int64_t check_replicas_every = 100;
  UsagePolicy usage = {};
  NonFiniteOptions non_finite = {};
  bool scales_loss = false;  ///< For a model that computes in float16. See `LossScaler`.
  std::vector<PhaseInfo> phases = {PhaseInfo()};
  Inventory inventory = {};  ///< What must be equal on all ranks, beside the model.
  NormFunction norms = foreach_norms;
  InitialSync initial_sync = InitialSync::everything;
  /// For a training loop that does not call the engine, as in the Python package. The caller detects backward passes
  /// with `watch_gradients`, and ends each step with `finish_reduction`. Nothing is then saved for a replay, and no
  /// check runs automatically.
  bool is_attached = false;
};

}  // namespace trainer
