#pragma once

#include "registry/registry.h"
#include "trainer/base/reporter.h"
#include "trainer/io/files.h"

namespace trainer {

/// Writes an archive's model into a new or empty `folder`, as `transformers` would save it. If it has no equivalent
/// of the full model, the folder gets the transformer alone, with a note.
void export_model(const std::string& archive, const Path& folder, Registry registry, Reporter& reporter);

}  // namespace trainer
