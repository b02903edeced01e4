#pragma once

#include <optional>
#include <string>

#include "trainer/diagnosis/replicas.h"
#include "trainer/experiment/experiment.h"

namespace trainer {

/// An experiment's data, indexed with the vocabulary that was made from it.
struct Datasets {
  Vocabulary vocabulary;
  Dataset train{""};
  std::optional<Dataset> validation;
  std::optional<Dataset> test;

  /// The words of `inherited`, if there is one, keep their ids.
  [[nodiscard]] static Datasets read(const Experiment& experiment, const Vocabulary* inherited,
                                   PretrainedStore& pretrained);
};

[[nodiscard]] Inventory inventory_of(const Datasets& data);

/// A file without rows is `invalid-data`, unless it is there to predict.
[[nodiscard]] Dataset read_dataset(const DatasetReader& reader, const std::string& location, Purpose purpose,
                                   Reporter& reporter);

}  // namespace trainer
