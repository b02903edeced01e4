#include "tests/fuzz/readers.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  static FuzzedReader reader("{type: 'sst_tokens', use_subtrees: true, granularity: '2-class'}");
  reader.read(TextFile::decode("file", bytes));
}

}  // namespace trainer::fuzz
