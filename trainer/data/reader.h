#pragma once

#include "trainer/data/dataset.h"
#include "trainer/io/text_file.h"

namespace trainer {

/// `prediction` reads no labels, and takes AllenNLP's predictor input as well as the reader's own format.
enum class Purpose { supervision, prediction };

class DatasetReader : public Component {
 public:
  static constexpr Kind kKind{"dataset reader"};
  using Factory = FactoryOf<DatasetReader, PretrainedStore&>;

  /// The file's instances, not yet indexed. Bad input is `invalid-data`, with its line.
  [[nodiscard]] virtual Dataset read(const TextFile& file, Purpose purpose) const = 0;
};

void register_dataset_readers(Registry& registry);

}  // namespace trainer
