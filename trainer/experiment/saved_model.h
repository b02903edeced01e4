#pragma once

#include "trainer/experiment/archive.h"
#include "trainer/experiment/experiment.h"

namespace trainer {

/// An archive whose config has been checked. Opening it runs no tensor operation, and no code that it carries or
/// points to: its plugins must be installed, or in the registry already.
class SavedModel {
 public:
  /// `location` is a path or a URL.
  SavedModel(const std::string& location, const std::vector<std::string>& overrides, Registry& registry,
             Reporter& reporter);

  /// Of its blocks, only the readers, the loaders and the model are the archive's.
  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const Json& model_block() const { return config_.value().at("model"); }
  [[nodiscard]] const Json& reader_block() const { return config_.value().at("dataset_reader"); }
  [[nodiscard]] const Outline& outline() const { return archive_.outline; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] const std::map<std::string, Files>& pretrained_files() const { return archive_.pretrained; }

  /// The model with the archive's weights, or with `other_weights`. `vocabulary` may have more words than its own.
  [[nodiscard]] std::shared_ptr<Model> build(const Vocabulary& vocabulary, PretrainedStore& pretrained,
                                             const std::optional<WeightsFile>& other_weights = std::nullopt) const;

 private:
  void report_findings(Reporter& reporter) const;

  std::string file_;
  Archive archive_;
  Config config_;
  Experiment experiment_;
  Vocabulary vocabulary_;
};

/// The plugins that the archive of a run with this config will need.
[[nodiscard]] std::vector<std::string> plugins_for_archive(const Json& config, const Registry& registry);

/// The model `from_archive`. `RunInputs` puts the archive's own model in its place.
void register_from_archive(Registry& registry);
/// Its `archive_file`, if `model` is such a block.
[[nodiscard]] std::optional<std::string> archive_named_by(const Json& model);

}  // namespace trainer
