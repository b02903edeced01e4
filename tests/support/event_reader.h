#pragma once

#include "tests/support/scratch.h"

namespace trainer::test {

/// Reads TensorBoard's event files as `tests/reference/read_events.py` does: `{run: {tag: [[step, value], ...]}}`,
/// with a run for each folder in `log`. Requires each record's checksums.
[[nodiscard]] Json read_events(const Path& log);

}  // namespace trainer::test
