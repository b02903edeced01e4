#pragma once

#include <optional>
#include <vector>

#include "trainer/io/files.h"

// The files that a run wrote, as opposed to whatever else is in its folder. Nothing here touches any other file.
// Failures are `unwritable-file`.
namespace trainer {

/// The content of `meta.json`. Nothing unless the folder is one of our runs.
[[nodiscard]] std::optional<Json> read_run_meta(const Path& folder);

/// Whether `meta.json` moves first or last. An interrupted move must leave `meta.json` with the run that is to be
/// restored.
enum class MetaMoves { first, last };

void move_run(const Path& from, const Path& to, MetaMoves order);
/// Also removes the folder, if nothing else is in it.
void delete_run(const Path& folder);
/// Deletes the files that a killed process was writing.
void delete_partial_files(const Path& folder);

}  // namespace trainer
