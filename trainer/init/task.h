#pragma once

#include "trainer/init/data_sample.h"

namespace trainer {

/// What is to be learned from which columns. They point into a `DataSample`.
struct Task {
  enum class Kind : uint8_t { classification, multi_label, regression, tagging };  ///< As in `task_names()`.

  Kind kind = Kind::classification;
  std::vector<const SampleColumn*> texts = {};
  std::vector<const SampleColumn*> labels = {};       ///< Several are columns of 0 and 1.
  std::vector<const SampleColumn*> other_texts = {};  ///< Those that a guess of `texts` has left out.
  char label_delimiter = ',';
  std::optional<char> decimal = std::nullopt;  ///< Of scores that have commas.
};

/// The columns of the flags, and those that the data leaves no doubt about.
void choose_columns(const DataSample& sample, const InitOptions& options, Task& task);
[[nodiscard]] Task find_task(const DataSample& sample, const InitOptions& options);

/// The keys of `dataset_reader` that say where the data is, in the order in which a config shows them.
[[nodiscard]] std::vector<std::pair<std::string, Json>> reader_keys(const DataSample& sample, const Task& task,
                                                                    const InitOptions& options);

}  // namespace trainer
