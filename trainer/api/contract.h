#pragma once

#include <string>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

struct TRAINER_API ContractOptions {
  std::string config;                       ///< A Jsonnet file. It should train within seconds.
  std::vector<std::string> plugins = {};    ///< Names or paths, as for `--include-package`.
  std::vector<std::string> overrides = {};  ///< As for `-o`.
};

/// Trains the config's model in this process, in a temporary folder, and loads the archive. Returns the errors, which
/// are none if each trainable parameter has learned, and the loaded model predicts exactly what the trained one does.
/// Parameters that are pretrained and unused, or that the config freezes or allows to be unused, are exempt.
[[nodiscard]] TRAINER_API std::vector<Diagnostic> check_contract(const ContractOptions& options);

}  // namespace trainer
