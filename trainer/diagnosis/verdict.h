#pragma once

#include <string>
#include <vector>

#include "trainer/diagnosis/parameter_set.h"
#include "trainer/diagnosis/probe.h"
#include "trainer/diagnosis/usage_policy.h"

namespace trainer {

/// What training does with a parameter.
enum class Treatment {
  trained,
  /// Trained, but it had no gradient in the probe although it ran. An epoch of losses without one is an error.
  suspect,
  /// Not reduced, but watched: a gradient thaws it.
  frozen,
  /// Frozen because it was not trainable. If the model changes that between epochs, it is probed then.
  dormant,
  /// In no phase, so a gradient is an error.
  unassigned,
  /// The user says that it must not learn.
  fixed,
  pruned,
};

struct Verdict {
  std::vector<Treatment> treatments;    ///< One for each parameter.
  std::vector<Diagnostic> diagnostics;  ///< Training must not start if one is an error.
};

/// Tells the harmless reasons for a missing gradient from the harmful ones. It says nothing about the
/// policy's `no_grad` parameters, but may prune them.
[[nodiscard]] Verdict judge(const ParameterInfos& parameters, const std::vector<Usage>& usage,
                            const UsagePolicy& policy);

/// For parameters that get gradients although no phase trains them.
[[nodiscard]] Diagnostic diagnose_unassigned(const ParameterSet& set, const OptionNames& names);

}  // namespace trainer
