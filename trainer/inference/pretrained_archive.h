#pragma once

#include "trainer/base/reporter.h"
#include "trainer/experiment/archive.h"

// A fine-tuned Hugging Face model, in place of an archive.
namespace trainer {

/// Whether `location` is a folder that `transformers` saved, or else a name on the hub that cannot be a local path.
[[nodiscard]] bool names_pretrained_model(const std::string& location);

/// A config for the model with its own head, and with a reader for `input`. It has no vocabulary and no weights.
[[nodiscard]] Archive archive_of_pretrained(const std::string& model, const std::string& input, Reporter& reporter);

}  // namespace trainer
