#pragma once

#include "trainer/experiment/archive.h"
#include "trainer/experiment/experiment.h"

namespace trainer {

inline constexpr int64_t kDefaultInferenceBatchSize = 32;

/// An archive whose config has been checked. Opening it runs no tensor operation, and no code that it carries or
/// points to: its plugins must be installed, or in the registry already, and its Python packages must be included.
class SavedModel {
 public:
  /// `location` is a path or a URL.
  /// With `in_python`, AllenNLP builds the reader and the model even if they have native types.
  SavedModel(const std::string& location, const std::vector<std::string>& overrides, Registry& registry,
             Reporter& reporter, bool in_python = false);
  /// A named archive that is in memory. If it has no `weights_name`, the model keeps its pretrained weights.
  SavedModel(std::pair<std::string, Archive> named, const std::vector<std::string>& overrides, Registry& registry,
             Reporter& reporter, bool in_python = false);

  /// Only the readers, the loaders, the model, the data seeds and validation's numerics come from the archive.
  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Json& model_block() const { return config_.value().at("model"); }
  [[nodiscard]] const Json& reader_block() const { return config_.value().at("dataset_reader"); }
  [[nodiscard]] bool is_in_python() const;
  [[nodiscard]] const Outline& outline() const { return archive_.outline; }
  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] const std::map<std::string, std::string>& commits() const { return archive_.commits; }
  /// False if a default loader replaces the archive's, which is absent or not supported.
  [[nodiscard]] bool has_own_loader() const { return has_own_loader_; }

  /// Adds the archive's pretrained files and pinned revisions to `store`.
  void add_pretrained_files_to(PretrainedStore& store) const;
  /// A new store with those files. If the archive is ours, the store opens no other model unless an override names it.
  [[nodiscard]] PretrainedStore own_store(Reporter& reporter) const;

  /// Like the free function `check_backbones`, but a failure is attributed to the archive's missing plugin, if any.
  std::set<std::string> check_backbones(const Registry& registry, PretrainedStore& pretrained) const;

  /// The model with the archive's weights, or with `other_weights`. `vocabulary` may have more words than its own.
  [[nodiscard]] std::shared_ptr<Model> build(const Vocabulary& vocabulary, PretrainedStore& pretrained,
                                             const std::optional<WeightsFile>& other_weights = std::nullopt) const;

 private:
  [[nodiscard]] Config open_config(Registry& registry, bool in_python);
  void report_findings(Reporter& reporter) const;
  [[nodiscard]] std::function<void(const std::string&)> pretrained_guard() const;

  std::string file_;
  std::vector<std::string> overrides_;
  Archive archive_;
  bool has_own_loader_ = true;
  std::optional<Diagnostic> missing_plugin_;  ///< Thrown only if the config or a backbone then fails its check.
  Config config_;
  Experiment experiment_;
  Vocabulary vocabulary_;
};

/// The plugins that the archive of a run with this config will need.
[[nodiscard]] std::vector<std::string> plugins_for_archive(const Json& config, const Registry& registry);

/// Registers the model type `from_archive`, which `RunInputs` replaces with the archive's own model.
void register_from_archive(Registry& registry);
/// The `archive_file` of `model`, if it is a `from_archive` block.
[[nodiscard]] std::optional<std::string> archive_named_by(const Json& model);

}  // namespace trainer
