#pragma once

#include <functional>

#include "trainer/io/files.h"

namespace trainer {

/// Writes a .tar.gz atomically. `on_progress` is called for every few megabytes.
void write_tar(const Path& file, const Files& members, const std::function<void()>& on_progress = [] {});

/// Reads the regular members of a tar file into memory, so no member's name is ever used as a path.
/// Throws `invalid-archive`.
[[nodiscard]] Files read_tar(const Path& file);

}  // namespace trainer
