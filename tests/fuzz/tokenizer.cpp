#include "tests/fuzz/files.h"
#include "tests/fuzz/tokenizers.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  Files files = files_in(bytes);
  const Blob text = files["text"];
  encode_with(files, text.view());
}

}  // namespace trainer::fuzz
