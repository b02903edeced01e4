#pragma once

#include "trainer/models/model.h"

namespace trainer {

/// Explains what a pass over `batch` threw: `pruned-parameters`, `out-of-memory`, or else `fallback`.
/// `out-of-memory` has no place yet, since only the caller knows which batch size was used.
[[nodiscard]] Diagnostic diagnose_exception(const std::exception& error, Code fallback, const Model& model,
                                            const Batch& batch);

}  // namespace trainer
