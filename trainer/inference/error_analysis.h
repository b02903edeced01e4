#pragma once

#include "trainer/models/model.h"
#include "trainer/report/results.h"

namespace trainer {

/// Whether `analyze_batch` supports the model, as it does the built-in classifiers and taggers.
[[nodiscard]] bool can_analyze(const Model& model);

/// Adds the rows of a labelled batch to `results`.
void analyze_batch(const Model& model, const Vocabulary& vocabulary, const Batch& batch, const Output& output,
                   Results& results);

}  // namespace trainer
