#pragma once

#include <functional>

#include "trainer/base/reporter.h"

namespace trainer {

/// Runs `action`, tells `reporter` of its failure, and returns the status that the process should exit with.
[[nodiscard]] int exit_status_of(Reporter& reporter, const std::function<void()>& action);

}  // namespace trainer
