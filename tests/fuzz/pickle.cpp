#include "tests/fuzz/weights.h"
#include "trainer/weights/torch_file.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) { touch(read_torch_file(Blob(bytes))); }

}  // namespace trainer::fuzz
