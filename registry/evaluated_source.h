#pragma once

#include "registry/positions.h"

namespace trainer {

struct EvaluatedSource {
  Json value;
  Positions positions;
};

/// Evaluates a config or an override `within_limits`. Plain data, such as JSON and most overrides, is taken from its
/// syntax tree instead. That is far faster, and needs no child process, which a rank that uses CUDA must not fork.
[[nodiscard]] EvaluatedSource evaluate_source(const Source& source);

}  // namespace trainer
