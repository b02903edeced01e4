#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

#include "trainer/launch/sockets.h"

namespace trainer {

/// Times the polls and pings of a supervisor's event loop.
class PollTimer {
 public:
  /// Waits briefly for input, and returns the seconds since the last call. Time in which this process was suspended
  /// does not count.
  double wait(const std::vector<int>& descriptors) {
    wait_for_input(descriptors, kTick);
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::min(std::chrono::duration<double>(now - std::exchange(last_, now)).count(), 5 * kTick);
    since_ping_ += seconds;
    return seconds;
  }

  /// True a few times a second.
  [[nodiscard]] bool is_time_to_ping() { return since_ping_ > 2 * kTick && std::exchange(since_ping_, 0) > 0; }

 private:
  static constexpr double kTick = 0.1;

  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  double since_ping_ = 0;
};

}  // namespace trainer
