#include "tests/support/configs.h"

#include "trainer/experiment/experiment.h"

namespace trainer::test {

std::vector<Diagnostic> findings_in(const Source& source, const Strings& overrides) {
  try {
    const Config config(source, overrides);
    Registry registry = builtin_registry();
    std::ignore = read_experiment(config, registry);
    return config.take_findings();
  } catch (const Error& error) {
    return error.diagnostics();
  }
}

}  // namespace trainer::test
