#include "tests/fuzz/readers.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  static FuzzedReader any_layout("{type: 'conll'}");
  static FuzzedReader token_table("{type: 'conll', sentence_column: 0}");
  static FuzzedReader converting("{type: 'conll2003', convert_to_coding_scheme: 'BIOUL', feature_labels: ['chunk']}");
  const TextFile file = TextFile::decode("file", bytes);
  for (FuzzedReader* reader : {&any_layout, &token_table, &converting}) reader->read(file);
}

}  // namespace trainer::fuzz
