#pragma once

#include "tests/support/scratch.h"
#include "trainer/weights/weights_file.h"

// A comparison with a Python library is two tests that share their checks. The one tagged `[live][records]` runs the
// library and passes its results to `record`. The other one reads what `scripts/record` kept of them.
namespace trainer::test {

/// A file or folder in `tests/reference/recorded`.
[[nodiscard]] Path recorded(const Path& name);

/// Writes `results` into the folder that `TRAINER_RECORD_TO` names, and does nothing without that variable.
/// Floating-point numbers are rounded to float32. Each value that is nested `depth` deep gets a line.
void record(const Path& name, const Json& results, int depth = 2);
/// The same for a copy of a file, or of a folder with all that it holds.
void record_copy(const Path& name, const Path& original);

/// For each tensor: its shape, its largest magnitude, and two projections on fixed random unit vectors. An error in
/// the tensor moves a projection by about the error's root mean square.
[[nodiscard]] Json sketches_of(const NamedTensors& tensors);

/// Checks that both have the same structure and strings, and numbers that differ by `bound` at most.
void check_close(const Json& ours, const Json& expected, double bound);

}  // namespace trainer::test
