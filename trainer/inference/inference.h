#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trainer/data/external_reader.h"
#include "trainer/inference/prediction_format.h"

namespace trainer {

struct InferenceOptions {
  std::string archive;  ///< A path or URL, or the folder of a finished run. Or a Hugging Face model.
  std::string input;
  std::vector<std::string> overrides = {};
  std::vector<int64_t> cuda_devices = {-1};  ///< One for each rank.
  std::optional<int64_t> batch_size = std::nullopt;
  std::optional<std::string> weights_file = std::nullopt;
  std::optional<bool> use_amp = std::nullopt;           ///< By default, as in the archive's validation.
  std::optional<std::string> amp_dtype = std::nullopt;  ///< Implies `use_amp`.
  PredictorChoice predictor = {};
  PredictionFormat format = {};
};

/// Runs a trained model on the input, with the reader that it was trained with. For `supervision`, `sink` gets the
/// scores, from the batches that validation used unless a batch size is given. For `prediction`, it gets the output of
/// a `PredictionWriter`, as the rows are read. With several ranks, the caller must not have run a tensor operation.
/// Returns false on every node but the first; `sink` gets nothing there.
bool run_inference(const InferenceOptions& options, Purpose purpose, Registry registry, Reporter& reporter,
                   const std::function<void(const Json&)>& sink);

}  // namespace trainer
