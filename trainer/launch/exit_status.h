#pragma once

#include <functional>

#include "trainer/base/reporter.h"

namespace trainer {

/// Runs `action`, reports any failure to `reporter`, and returns the status that the process should exit with.
[[nodiscard]] int exit_status_of(Reporter& reporter, const std::function<void()>& action);

}  // namespace trainer
