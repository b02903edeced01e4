#pragma once

#include "registry/registry.h"

namespace trainer {

/// Runs the command line with the components of `registry`, and returns the exit status.
[[nodiscard]] int run_cli(Registry registry, int argc, const char* const* argv);

}  // namespace trainer
