#pragma once

#include "registry/registry.h"
#include "trainer/base/reporter.h"
#include "trainer/io/files.h"

namespace trainer {

enum class Export : uint8_t {
  model,    ///< With any LoRA weights merged in.
  adapter,  ///< The LoRA weights and the head alone, for `peft`.
};

/// Writes an archive's model into a new or empty `folder`, as `transformers` would save it. If that library has no
/// equivalent of the full model, the folder gets the transformer alone, with a note.
void export_model(const std::string& archive, const Path& folder, Registry registry, Reporter& reporter,
                  Export what = Export::model);

}  // namespace trainer
