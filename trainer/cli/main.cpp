#include <cstdio>
#include <cstdlib>

#include "trainer/api/builtins.h"
#include "trainer/cli/cli.h"

// NOLINTNEXTLINE(bugprone-exception-escape): only a flag that is declared wrongly would throw here.
int main(int argc, char** argv) {
  const int status = trainer::run_cli(trainer::builtin_registry(), argc, argv);
  // Static destructors are skipped: unregistering libtorch's operators would be a third of a short command's time.
  std::fflush(nullptr);
  std::_Exit(status);
}
