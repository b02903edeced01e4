#pragma once

#include <exception>

#include "trainer/base/api.h"

namespace trainer {

/// The job stopped cleanly, because of a signal.
struct TRAINER_API Interrupted : std::exception {
  int signal;

  /// By default, for the signal that this process got.
  explicit Interrupted(int signal = 0);
  [[nodiscard]] const char* what() const noexcept override { return "stopped by a signal"; }
  [[nodiscard]] int exit_status() const { return 128 + signal; }
};

}  // namespace trainer
