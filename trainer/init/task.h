#pragma once

#include "trainer/init/data_sample.h"

namespace trainer {

/// The kind of task and its columns, which point into a `DataSample`.
struct Task {
  enum class Kind : uint8_t { classification, multi_label, regression, tagging };  ///< As in `task_names()`.

  Kind kind = Kind::classification;
  std::vector<const SampleColumn*> texts = {};
  std::vector<const SampleColumn*> labels = {};       ///< If there are several, each holds 0 or 1.
  std::vector<const SampleColumn*> other_texts = {};  ///< Text columns left out when `texts` was guessed.
  char label_delimiter = ',';
  std::optional<char> decimal = std::nullopt;  ///< The decimal mark, if the scores have commas.
};

/// Sets the task's columns from `--text` and `--label`, or else guesses them. An ambiguous guess is an error.
void choose_columns(const DataSample& sample, const InitOptions& options, Task& task);
[[nodiscard]] Task find_task(const DataSample& sample, const InitOptions& options);

/// The keys of `dataset_reader` that say where the data is, in the order in which a config shows them.
[[nodiscard]] std::vector<std::pair<std::string, Json>> reader_keys(const DataSample& sample, const Task& task,
                                                                    const InitOptions& options);

}  // namespace trainer
