#pragma once

#include <string>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

/// This machine's `host`, `libtorch`, `cuda`, `nccl`, `driver`, `shared_memory_MB` and related environment `variables`.
[[nodiscard]] Json describe_machine();

/// The result of `describe_machine` as lines for a terminal.
[[nodiscard]] std::vector<std::string> machine_lines(const Json& machine);

}  // namespace trainer
