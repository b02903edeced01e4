#pragma once

#include <csignal>
#include <map>

#include "trainer/launch/interrupted.h"

namespace trainer {

/// Installs signal handlers, and restores the previous ones when destroyed. Processes forked meanwhile inherit them.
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

/// SIGINT, SIGTERM and SIGHUP only request a stop. SIGHUP stays ignored if it was, as under `nohup`.
class StopSignals : SignalHandlers {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();
};

/// For a training job: SIGUSR1 asks for a checkpoint, and a closed pipe or a file size limit only makes a write fail.
class TrainingSignals : SignalHandlers {
 public:
  TrainingSignals();
};

/// Whether SIGUSR1 has arrived since the last call.
[[nodiscard]] bool take_save_request();

[[nodiscard]] bool stop_requested();
/// Whether a second stop signal has arrived, after which the job does not finish its step.
[[nodiscard]] bool immediate_stop_requested();

}  // namespace trainer
