#pragma once

#include <csignal>

#include "trainer/launch/interrupted.h"

namespace trainer {

/// While it lives, SIGINT and SIGTERM are only counted, here and in the processes that are forked meanwhile.
class SignalWatch {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();

 private:
  struct sigaction earlier_interrupt_{};
  struct sigaction earlier_termination_{};
};

[[nodiscard]] bool stop_requested();
/// Whether a second signal has come.
[[nodiscard]] bool stop_is_urgent();

}  // namespace trainer
