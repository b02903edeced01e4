#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/data/data_loader.h"
#include "trainer/data/reader.h"
#include "trainer/data/validation_split.h"
#include "trainer/experiment/trainer_options.h"
#include "trainer/launch/options.h"
#include "trainer/models/model.h"
#include "trainer/text/vocabulary_sources.h"

namespace trainer {

/// An entire config, checked but not built.
struct Experiment {
  Place place;
  std::vector<std::string> plugins;
  Spec<DatasetReader> dataset_reader;
  std::optional<Spec<DatasetReader>> validation_dataset_reader;
  std::string train_data_path;
  std::optional<std::string> validation_data_path;
  std::optional<ValidationSplit> validation_split;
  std::optional<std::string> test_data_path;
  bool evaluate_on_test = false;
  std::optional<std::vector<std::string>> datasets_for_vocab_creation;
  Spec<VocabularySource> vocabulary;
  Spec<Model> model;
  DataLoader data_loader;
  std::optional<DataLoader> validation_data_loader;
  TrainerOptions trainer;
  std::optional<DistributedOptions> distributed;
  int64_t random_seed = 13370;
  int64_t numpy_seed = 1337;
  int64_t pytorch_seed = 133;

  void describe(Fields& field);
  void check() const;

  /// The reader of the validation and test data.
  [[nodiscard]] const Spec<DatasetReader>& evaluation_reader() const;

  /// The job's batches in one epoch, counted from 0.
  [[nodiscard]] BatchPlan training_plan(const BatchSource& source, int64_t epoch, size_t step_size = 1) const;
  /// Returns the same plan at every call, so that validation and `evaluate` agree.
  [[nodiscard]] BatchPlan evaluation_plan(const BatchSource& source) const;
  [[nodiscard]] const DataLoader& evaluation_loader() const {
    return validation_data_loader ? *validation_data_loader : data_loader;
  }
};

/// Adds the components of the config's `plugins` to `registry`. Throws if a plugin cannot be loaded.
void load_plugins_of(const Config& config, Registry& registry);

/// Loads the config's plugins and reads it, with Python's types if it needs them. Errors in the config are collected
/// for `Config::take_findings`.
[[nodiscard]] Experiment read_experiment(const Config& config, Registry& registry);

}  // namespace trainer
