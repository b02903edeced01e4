#pragma once

#include "trainer/data/dataset.h"
#include "trainer/init/task.h"

namespace trainer {

/// The model and hyperparameters of a first config. docs/tables.md gives the rules.
struct Recipe {
  std::string model_name;
  bool replaces_head = false;
  int64_t rows = 0;
  std::vector<std::pair<std::string, int64_t>> labels = {};  ///< With their counts, descending.
  std::optional<std::string> tag_scheme = std::nullopt;
  int64_t longest = 0;  ///< The longest text's length in tokens.
  int64_t max_length = 0;
  bool is_imbalanced = false;
  bool has_rare_classes = false;
  int64_t gpus = 0;
  int64_t batch_size = 0;  ///< On each rank.
  int64_t epochs = 0;
  int64_t warmup_steps = 0;
  double learning_rate = 0;
  double head_learning_rate = 0;
};

/// Whether common English words make up their usual share of `texts`.
[[nodiscard]] bool is_english(const std::vector<std::string>& texts);
[[nodiscard]] std::string default_model(bool is_english, bool has_gpu);

/// `data` has been read with the model's tokenizer, and is not indexed.
[[nodiscard]] Recipe make_recipe(const std::string& model, const Task& task, const Dataset& data,
                                 const InitOptions& options, PretrainedStore& pretrained);

/// The config as Jsonnet. `reader` is from `reader_keys`.
[[nodiscard]] std::string config_text(const Task& task, const std::vector<std::pair<std::string, Json>>& reader,
                                      const Recipe& recipe, const InitOptions& options);

}  // namespace trainer
