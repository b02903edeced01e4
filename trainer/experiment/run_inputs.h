#pragma once

#include "trainer/experiment/datasets.h"
#include "trainer/experiment/saved_model.h"

namespace trainer {

/// What the ranks of a job share: a checked config, and all that it refers to. None of it runs a tensor operation.
struct RunInputs {
  const Config& config;
  Registry registry;
  Experiment experiment;
  std::vector<Diagnostic> warnings;  ///< The config's warnings and notes.
  PretrainedStore pretrained;
  std::optional<SavedModel> start;  ///< The archive to start from, if the model is `from_archive`.
  Datasets data;
  std::set<std::string> backbone_plugins;  ///< Required by the pretrained models' files, not named in the config.

  /// Checks the config, and throws all its errors together.
  RunInputs(const Config& config, Registry components, Reporter& reporter);

  /// Reads the archive to start from, and the data. `known_words` are those of the run that is being recovered.
  void load(Reporter& reporter, const Vocabulary& known_words = {});

  /// Unlike the other members, this runs tensor operations.
  [[nodiscard]] std::shared_ptr<Model> build_model();
  /// The run's archive, without the parts that depend on the weights.
  [[nodiscard]] Archive archive_without_weights() const;
};

}  // namespace trainer
