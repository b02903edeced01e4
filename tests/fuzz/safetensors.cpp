#include "trainer/weights/safetensors.h"

#include "tests/fuzz/weights.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  // Most changes to a header break its size. An input that begins with one, and has a newline, gets the right size.
  std::string size;
  if (const size_t end = bytes.find('\n'); bytes.starts_with('{') && end != std::string::npos) {
    for (size_t shift = 0; shift < 64; shift += 8) size += static_cast<char>((end + 1) >> shift);
  }
  touch(read_safetensors(Blob(size + bytes)));
}

}  // namespace trainer::fuzz
