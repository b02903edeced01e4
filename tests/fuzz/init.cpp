#include "tests/fuzz/files.h"
#include "trainer/init/task.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  write_file(memory_file(), bytes);
  Silent reporter;
  // The input's length chooses the flags.
  InitOptions options{.data = memory_file()};
  if (bytes.size() % 2 == 1) options = {.data = memory_file(), .texts = {"0"}, .labels = {"-1"}};
  if (const size_t task = bytes.size() / 2 % 8; task < task_names().size()) options.task = task_names()[task];
  const DataSample sample = sample_data(options, reporter);
  std::ignore = reader_keys(sample, find_task(sample, options), options);
}

}  // namespace trainer::fuzz
