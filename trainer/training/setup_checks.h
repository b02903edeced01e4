#pragma once

#include "trainer/experiment/run_inputs.h"
#include "trainer/training/optimizers.h"

namespace trainer {

/// Reports the config's errors that only the built model and the data can show.
void check_setup(const RunInputs& inputs, const Model& model, const Parameters& parameters,
                 const Optimizers& optimizers, const TrainingLength& length);

/// Reports a `validation_metric` that an `ExternalModel` does not have. Its metric names are known only after a
/// validation pass, so all ranks call this together.
void check_external_metrics(const RunInputs& inputs, Model& model, Group& group);

}  // namespace trainer
