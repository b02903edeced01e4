#include "trainer/launch/signals.h"

#include <atomic>
#include <chrono>

namespace trainer {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<int64_t> first_signal_time = 0;
std::atomic<bool> repeated_signal = false;
std::atomic<bool> save_request = false;

void record_stop_signal(int signal) {
  // One request can arrive twice: `timeout` and schedulers signal both the process and its group, and both a terminal
  // and its shell send SIGHUP.
  constexpr int64_t kDebounceMilliseconds = 50;
  const int64_t now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  if (first_signal == 0) {
    first_signal_time = now;
    first_signal = signal;
  } else if (signal != SIGHUP && now - first_signal_time > kDebounceMilliseconds) {
    repeated_signal = true;
  }
}

}  // namespace

Interrupted::Interrupted(int signal) : signal(signal != 0 ? signal : first_signal.load()) {}

void SignalHandlers::install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(signal, &action, &earlier_[signal]);
}

SignalHandlers::~SignalHandlers() {
  for (const auto& [signal, action] : earlier_) sigaction(signal, &action, nullptr);
}

TrainingSignals::TrainingSignals() {
  install(SIGUSR1, [](int) { save_request = true; });
  install(SIGPIPE, SIG_IGN);
  install(SIGXFSZ, SIG_IGN);
}

bool take_save_request() { return save_request.exchange(false); }

StopSignals::StopSignals() {
  install(SIGINT, record_stop_signal);
  install(SIGTERM, record_stop_signal);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) install(SIGHUP, record_stop_signal);
}

StopSignals::~StopSignals() {
  first_signal = 0;
  repeated_signal = false;
}

bool stop_requested() { return first_signal != 0; }
bool immediate_stop_requested() { return repeated_signal; }

}  // namespace trainer
