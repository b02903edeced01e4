#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trainer/training/experiment.h"

namespace trainer {

struct InferenceOptions {
  Path archive;  ///< Or the folder of a finished run.
  std::vector<std::string> overrides;
  int64_t cuda_device = -1;
  std::optional<int64_t> batch_size;
};

/// A model from an archive, with the reader that it was trained with.
class TrainedModel {
 public:
  TrainedModel(const InferenceOptions& options, const Registry& registry, Reporter& reporter);

  /// Scores the file or URL `input`, in the batches that validation used unless a batch size was given.
  [[nodiscard]] Scores evaluate(const std::string& input);
  /// Passes one prediction for each row of `input` to `sink`, in order.
  void predict(const std::string& input, const std::function<void(const Json&)>& sink);

 private:
  [[nodiscard]] Dataset read(const std::string& input, Purpose purpose) const;

  Reporter& reporter_;
  torch::Device device_;
  std::optional<int64_t> batch_size_;
  Experiment experiment_;
  Vocabulary vocabulary_;
  std::shared_ptr<DatasetReader> reader_;
  std::shared_ptr<Model> model_;
};

}  // namespace trainer
