#pragma once

#include <string>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// The diagnostic as rustc would print it, without a final newline. `color` adds terminal escapes; control
/// characters in the diagnostic's own text are shown escaped.
[[nodiscard]] TRAINER_API std::string render(const Diagnostic& diagnostic, bool color = false);

}  // namespace trainer
