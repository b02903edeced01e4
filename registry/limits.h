#pragma once

#include <functional>

#include "registry/jsonnet.h"

namespace trainer {

/// The size limit in bytes of a config's file, and of its evaluated value.
inline constexpr size_t kLargestConfig = size_t{64} << 20U;

/// Returns `evaluate()`, which works on `source`, or throws its `Error`. Jsonnet cannot be interrupted, so it runs in a
/// child process, and its side effects are lost. Throws `invalid-config` after 10 s or beyond 1 GiB of memory.
[[nodiscard]] Json within_limits(const Source& source, const std::function<Json()>& evaluate);

}  // namespace trainer
