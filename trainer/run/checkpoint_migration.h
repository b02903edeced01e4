#pragma once

#include <string>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

/// A model's parts in their order. Version 1 of the checkpoint has only their indices.
struct ModelNames {
  std::vector<std::string> parameters;
  std::vector<std::string> buffers;
  std::vector<std::string> metrics;
};

/// Turns a checkpoint's `state` into that of version 2. A model with other parts is `run-changed`.
[[nodiscard]] Json migrate_from_version_1(Json state, const ModelNames& names);

}  // namespace trainer
