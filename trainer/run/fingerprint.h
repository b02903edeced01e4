#pragma once

#include "trainer/experiment/run_inputs.h"
#include "trainer/run/checkpoints.h"

// What may change between a checkpoint and the run that resumes from it.
namespace trainer {

/// The config, and a description of the data and the vocabulary.
[[nodiscard]] Json fingerprint_of(const RunInputs& inputs);

/// Throws `run-changed` with each difference, unless it is more epochs, or a change of ranks or accumulation steps.
void check_same_config(const Json& before, const Config& config);
[[nodiscard]] bool is_same_config(const Json& before, const Config& config);
[[nodiscard]] bool has_more_epochs(const Json& before, const Config& config);
/// Throws `run-changed` if the data differs. `format_version` is the checkpoint's, or the current one for a fingerprint
/// from a run's `meta.json`.
void check_same_data(const Json& before, int format_version, const Datasets& data);
/// Checks both the config and the data.
void check_same_run(const Checkpoint& checkpoint, const RunInputs& inputs);

}  // namespace trainer
