#pragma once

#include <csignal>
#include <map>

#include "trainer/launch/interrupted.h"

namespace trainer {

/// Gives signals other handlers for as long as it lives, here and in the processes that are forked meanwhile.
class SignalHandlers {
 public:
  SignalHandlers(const SignalHandlers&) = delete;
  SignalHandlers& operator=(const SignalHandlers&) = delete;

 protected:
  SignalHandlers() = default;
  ~SignalHandlers();

  void install(int signal, void (*handler)(int));

 private:
  std::map<int, struct sigaction> earlier_;
};

/// SIGINT, SIGTERM and SIGHUP are only counted. SIGHUP stays ignored if it was, as under `nohup`.
class SignalWatch : SignalHandlers {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch();
};

/// For a training job: SIGUSR1 asks for a checkpoint, and a closed pipe or a file size limit only makes a write fail.
class TrainingSignals : SignalHandlers {
 public:
  TrainingSignals();
};

/// Whether SIGUSR1 has come since the last call.
[[nodiscard]] bool take_save_request();

[[nodiscard]] bool stop_requested();
/// Whether a second signal has come.
[[nodiscard]] bool stop_is_urgent();

}  // namespace trainer
