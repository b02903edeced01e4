#pragma once

#include <string>

#include "registry/config.h"

namespace trainer {

/// Applies one `--overrides` object as AllenNLP does: dotted keys reach inside, numbers index lists, and a
/// value replaces what was there. `KEY=VALUE` is an object of one key. Errors are added to the config's findings.
void apply_overrides(const std::string& overrides, ConfigData& config);

}  // namespace trainer
