#pragma once

#include <memory>
#include <string>

#include "trainer/data/external_reader.h"
#include "trainer/experiment/experiment.h"

namespace trainer {

/// An experiment's data, indexed with the vocabulary that was made from it.
struct Datasets {
  Vocabulary vocabulary;
  std::shared_ptr<const BatchSource> train;
  std::shared_ptr<const BatchSource> validation;  ///< May be null.
  std::shared_ptr<const BatchSource> test;        ///< May be null.

  /// The words of `inherited`, if there is one, keep their ids. `known_words` is for `Reading::known_words`.
  [[nodiscard]] static Datasets read(const Experiment& experiment, const Vocabulary* inherited,
                                     const Vocabulary& known_words, PretrainedStore& pretrained);
};

/// The input of a trained model, indexed with its vocabulary. A file without rows is `invalid-data`, except for
/// prediction.
[[nodiscard]] std::shared_ptr<const BatchSource> read_for_model(const DatasetReader& reader, const DataRequest& request,
                                                                const Vocabulary& vocabulary, Reporter& reporter);

/// Like `read_for_model`, for a model that has no vocabulary yet: the data's labels are added to `vocabulary`.
[[nodiscard]] std::shared_ptr<const BatchSource> read_with_own_labels(const DatasetReader& reader,
                                                                      const DataRequest& request,
                                                                      Vocabulary& vocabulary, Reporter& reporter);

}  // namespace trainer
