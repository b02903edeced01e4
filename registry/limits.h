#pragma once

#include <functional>

#include "registry/jsonnet.h"

namespace trainer {

/// Of a config's file, and of its value.
inline constexpr size_t kLargestConfig = size_t{64} << 20U;

/// Returns `evaluate()`, which works on `source`, or throws its `Error`. Jsonnet cannot be interrupted, so it runs in a
/// child process, and its side effects are lost. Past 10 s or 1 GiB of memory, it is `invalid-config`.
[[nodiscard]] Json within_limits(const Source& source, const std::function<Json()>& evaluate);

}  // namespace trainer
