#include "trainer/launch/signals.h"

#include <atomic>
#include <chrono>

namespace trainer {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<int64_t> first_signal_time = 0;
std::atomic<bool> repeated_signal = false;

void count_signal(int signal) {
  // `timeout` and schedulers send one request to the process and to its group, and so twice.
  constexpr int64_t kEchoMilliseconds = 50;
  const int64_t now = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(1);
  if (first_signal == 0) {
    first_signal_time = now;
    first_signal = signal;
  } else if (now - first_signal_time > kEchoMilliseconds) {
    repeated_signal = true;
  }
}

}  // namespace

Interrupted::Interrupted(int signal) : signal(signal != 0 ? signal : first_signal.load()) {}

SignalWatch::SignalWatch() {
  struct sigaction action{};
  action.sa_handler = count_signal;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &earlier_interrupt_);
  sigaction(SIGTERM, &action, &earlier_termination_);
}

SignalWatch::~SignalWatch() {
  sigaction(SIGINT, &earlier_interrupt_, nullptr);
  sigaction(SIGTERM, &earlier_termination_, nullptr);
  first_signal = 0;
  repeated_signal = false;
}

bool stop_requested() { return first_signal != 0; }
bool stop_is_urgent() { return repeated_signal; }

}  // namespace trainer
