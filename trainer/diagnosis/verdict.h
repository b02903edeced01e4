#pragma once

#include <string>
#include <vector>

#include "trainer/diagnosis/probe.h"

namespace trainer {

/// The `trainer.unused_parameters` block.
struct UnusedParameterOptions {
  Place place;
  std::string pretrained = "freeze";
  std::vector<Regex> allow;

  void describe(Fields& field);
};

/// What training does with a parameter.
enum class Treatment {
  trained,
  /// Trained, but it had no gradient in the probe although it ran. A whole epoch without one is an error.
  doubted,
  /// Not reduced, but watched: a gradient thaws it.
  frozen,
  pruned,
};

struct Verdict {
  std::vector<Treatment> treatments;    ///< One for each parameter.
  std::vector<Diagnostic> diagnostics;  ///< Training must not start if one is an error.
};

/// Tells the harmless reasons for a missing gradient from the harmful ones.
[[nodiscard]] Verdict judge(const Parameters& parameters, const std::vector<Usage>& usage,
                            const UnusedParameterOptions& options);

}  // namespace trainer
