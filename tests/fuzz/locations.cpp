#include "tests/fuzz/files.h"
#include "tests/fuzz/readers.h"
#include "trainer/io/location.h"

namespace trainer::fuzz {

// The first line names a member, and the rest is the archive. The reader `piqa` opens a second member, for the labels.
void fuzz_target(const std::string& bytes) {
  static FuzzedReader reader("{type: 'piqa', transformer_model_name: 'tiny'}");
  const size_t end = bytes.find('\n');
  if (end == std::string::npos) return;
  write_file(memory_file(), bytes.substr(end + 1));
  const std::string member = bytes.substr(0, end);
  const std::string location =
      bytes.size() % 2 == 0 ? memory_file() + "!" + member : "(" + memory_file() + ")#" + member;
  Silent reporter;
  reader.read_with_other_files(open_text(location, reporter).read_all());
}

}  // namespace trainer::fuzz
