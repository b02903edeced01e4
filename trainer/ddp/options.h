#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "trainer/diagnosis/batch_info.h"
#include "trainer/engine/engine_options.h"

namespace trainer {

/// What the checks of a wrapped model and `diagnose_model` do not report.
struct Exemptions {
  /// The parameters that may go without a gradient.
  NamePredicate allow = [](const std::string&) { return false; };
  /// The buffers that the model keeps equal on all ranks by itself, as `SyncBatchNorm` does.
  NamePredicate is_synchronized = [](const std::string&) { return false; };
  std::set<Code> ignore = {};
};

struct DataParallelOptions {
  std::string name;  ///< The model's class name.
  ReducerOptions reducer = {};
  InitialSync initial_sync = InitialSync::everything;
  bool average_buffers = false;
  /// Whether a parameter stays out of the buckets until its first gradient.
  bool skips_unused = false;
  /// Whether warnings are raised as errors.
  bool strict = false;
  Exemptions exemptions = {};
  std::chrono::duration<double> stall_timeout = {};
};

/// Callbacks into the Python script. Autograd's threads call these too.
struct ScriptHooks {
  std::function<void(const Diagnostic&)> show;
  /// Throws the error as a Python exception, which keeps its type when it propagates out of a backward pass.
  std::function<void(const Error&)> raise;
  /// The script's current line.
  std::function<Span()> where;
  /// The model's calls since the last reduction, for replay. Each returns a surrogate loss.
  std::function<std::vector<ForwardPass>()> recent_calls;
  std::function<void()> before_reduction;
  std::function<void()> after_reduction;
  /// Returns the line that called the model without its wrapper, if known. The first call installs the hook for that.
  std::function<Span()> find_bypass;
};

/// How the Python package's users spell the options that messages name.
[[nodiscard]] inline UsagePolicy script_policy(const Exemptions& exemptions) {
  return {.allow = exemptions.allow,
          .is_advisory = true,
          .names = {.freeze_by_hand = "freeze it with `requires_grad_(False)`",
                    .average_buffers = "`average_buffers=True`"}};
}

}  // namespace trainer
