#pragma once

#include "trainer/experiment/run_inputs.h"

// Checks that a model which is loaded from its tensors is the model that was scored. Each check compares the outputs of
// the two on one batch, and throws `archive-differs`. Where only the loss differs, it returns that as a warning.
namespace trainer {

/// Before step 1: compares `model`, which has run a few batches and may be modified, with one rebuilt from its tensors.
[[nodiscard]] std::optional<Diagnostic> check_reload(const RunInputs& inputs, Model& model, torch::Device device);

/// After training: compares the archive `file` with `model`, which has the same weights.
[[nodiscard]] std::optional<Diagnostic> check_archive(const RunInputs& inputs, Model& model, const Path& file,
                                                      torch::Device device);

}  // namespace trainer
