#pragma once

#include <vector>

#include "trainer/ddp/options.h"

namespace trainer {

/// Runs `batches` in this process alone, and returns the findings that training would report. Parameters, gradients,
/// buffers and the RNG state are restored. `evaluation` runs in evaluation mode, and its result is ignored.
[[nodiscard]] std::vector<Diagnostic> diagnose_model(const ModelView& model, const std::vector<ForwardPass>& batches,
                                                     const ForwardPass& evaluation, const Exemptions& exemptions);

}  // namespace trainer
