#pragma once

#include <optional>
#include <string>

#include "trainer/io/files.h"

// The user's Python: `TRAINER_PYTHON`, or else `python3`. It is queried in a subprocess, without importing PyTorch.
namespace trainer::python {

struct Environment {
  std::string executable;
  std::string version;
  std::string library;  ///< Its `libpython`.
};

/// Throws `invalid-plugin` if the interpreter cannot be embedded, or if its PyTorch does not match our libtorch.
[[nodiscard]] const Environment& checked_environment();

/// Why the interpreter cannot import `package`, or nothing if it finds the package.
[[nodiscard]] std::optional<std::string> find_obstacle(const std::string& package);

/// The folder that has the package `trainer_host`.
[[nodiscard]] Path host_folder();

}  // namespace trainer::python
