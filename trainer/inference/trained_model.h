#pragma once

#include "trainer/experiment/saved_model.h"
#include "trainer/inference/inference.h"

namespace trainer {

/// An archive or a fine-tuned Hugging Face model, with its reader. Opening it runs no tensor operation.
struct TrainedModel {
  bool is_pretrained;  ///< A Hugging Face model, which has no vocabulary of its own.
  SavedModel saved;
  NumericOptions numerics;
  PretrainedStore pretrained;
  Vocabulary vocabulary;
  std::shared_ptr<DatasetReader> reader;

  /// Sets libtorch's global flags for `device` as they were in the model's validation.
  TrainedModel(const InferenceOptions& options, torch::Device device, Registry& registry, Reporter& reporter);

  /// Whether the reader can give one row at a time. A Python reader cannot.
  [[nodiscard]] bool streams() const { return dynamic_cast<const ExternalReader*>(reader.get()) == nullptr; }
  [[nodiscard]] std::shared_ptr<Model> build(const std::optional<std::string>& weights_file, torch::Device device,
                                             Reporter& reporter);
};

}  // namespace trainer
