#pragma once

#include <csignal>
#include <exception>

namespace trainer {

/// The job stopped in good order, because of a signal.
struct Interrupted : std::exception {
  int signal;

  /// By default, for the signal that this process got.
  explicit Interrupted(int signal = 0);
  [[nodiscard]] const char* what() const noexcept override { return "stopped by a signal"; }
  [[nodiscard]] int exit_status() const { return 128 + signal; }
};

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
