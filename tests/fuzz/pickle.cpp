#include "tests/fuzz/weights.h"
#include "trainer/weights/torch_file.h"

namespace trainer::fuzz {

void run(const std::string& bytes) { touch(read_torch_file(Blob(bytes))); }

}  // namespace trainer::fuzz
