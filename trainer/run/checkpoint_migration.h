#pragma once

#include <string>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

/// The names of a model's parts, in order. Version 1 of the checkpoint has only their indices.
struct ModelNames {
  std::vector<std::string> parameters;
  std::vector<std::string> buffers;
  std::vector<std::string> metrics;
};

/// Turns a checkpoint's `state` into that of version 2. Throws `run-changed` if the model's parts differ.
[[nodiscard]] Json migrate_from_version_1(Json state, const ModelNames& names);

}  // namespace trainer
