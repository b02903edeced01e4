#include "tests/fuzz/readers.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  static FuzzedReader labels(
      "{type: 'text_classification_csv', tokenizer: 'whitespace', problem_type: 'multi_label_classification'}");
  static FuzzedReader scores("{type: 'text_classification_csv', tokenizer: 'whitespace', problem_type: 'regression'}");
  static FuzzedReader entities("{type: 'entities_json'}");
  const TextFile file = TextFile::decode("file", bytes);
  for (FuzzedReader* reader : {&labels, &scores, &entities}) reader->read(file);
}

}  // namespace trainer::fuzz
