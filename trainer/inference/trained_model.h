#pragma once

#include "trainer/experiment/saved_model.h"
#include "trainer/inference/inference.h"

namespace trainer {

/// An archive or a fine-tuned Hugging Face model, with its reader. Opening it runs no tensor operation.
struct TrainedModel {
  bool is_pretrained;  ///< Then it has no vocabulary of its own.
  SavedModel saved;
  NumericOptions numerics;
  PretrainedStore pretrained;
  Vocabulary vocabulary;
  std::shared_ptr<DatasetReader> reader;

  /// Sets libtorch's switches for `device`, as the model's validation had them.
  TrainedModel(const InferenceOptions& options, torch::Device device, Registry& registry, Reporter& reporter);

  /// Whether the reader can give one row at a time. One in Python cannot.
  [[nodiscard]] bool streams() const { return dynamic_cast<const ExternalReader*>(reader.get()) == nullptr; }
  [[nodiscard]] std::shared_ptr<Model> build(const std::optional<std::string>& weights_file, torch::Device device,
                                             Reporter& reporter);
};

}  // namespace trainer
