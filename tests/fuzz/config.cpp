#include "tests/fuzz/target.h"
#include "trainer/api/builtins.h"
#include "trainer/base/wording.h"
#include "trainer/experiment/experiment.h"

namespace trainer::fuzz {

// A config, and after each form feed an override.
void fuzz_target(const std::string& bytes) {
  // No input may read a file.
  if (bytes.find("import") != std::string::npos) return;
  static const Registry registry = builtin_registry();
  const std::vector<std::string> parts = split(bytes, '\f');
  const Config config({"config", parts.front()}, {parts.begin() + 1, parts.end()});
  std::ignore = read_config<Experiment>(config, registry);
  std::ignore = config.take_findings();
}

}  // namespace trainer::fuzz
