#pragma once

#include "registry/registry.h"

namespace trainer {

/// A registry with every component that ships with trainer.
[[nodiscard]] Registry builtin_registry();

}  // namespace trainer
