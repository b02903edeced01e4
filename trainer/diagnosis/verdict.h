#pragma once

#include <string>
#include <vector>

#include "trainer/diagnosis/parameter_set.h"
#include "trainer/diagnosis/probe.h"

namespace trainer {

/// The `trainer.unused_parameters` block.
struct UnusedParameterOptions {
  Place place;
  std::string pretrained = "freeze";
  std::vector<Regex> allow;

  void describe(Fields& field);
};

/// What training does with a parameter. Checkpoints hold the numbers, so a new one goes last.
enum class Treatment {
  trained,
  /// Trained, but it had no gradient in the probe although it ran. An epoch of losses without one is an error.
  doubted,
  /// Not reduced, but watched: a gradient thaws it.
  frozen,
  /// Frozen because it was not trainable. If the model changes that between epochs, it is probed then.
  dormant,
  /// In no phase, so a gradient is an error.
  unassigned,
  /// The config says that it must not learn.
  fixed,
  pruned,
};

struct Verdict {
  std::vector<Treatment> treatments;    ///< One for each parameter.
  std::vector<Diagnostic> diagnostics;  ///< Training must not start if one is an error.
};

/// Tells the harmless reasons for a missing gradient from the harmful ones. It passes no judgement on the
/// parameters that are `fixed`, except that it may prune them.
[[nodiscard]] Verdict judge(const Parameters& parameters, const std::vector<Usage>& usage,
                            const std::vector<bool>& fixed, const UnusedParameterOptions& options);

/// For parameters that get gradients although no phase trains them.
[[nodiscard]] Diagnostic diagnose_unassigned(const ParameterSet& set);

}  // namespace trainer
