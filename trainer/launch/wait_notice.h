#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "trainer/base/reporter.h"

namespace trainer {

/// Tells the user once why the job waits, if the wait lasts longer than two seconds.
class WaitNotice {
 public:
  WaitNotice(Reporter& reporter, std::string reason) : reporter_(reporter), reason_(std::move(reason)) {}

  /// Call this while waiting.
  void tick() {
    if (!reason_.empty() && std::chrono::steady_clock::now() > due_) reporter_.say(std::exchange(reason_, {}));
  }

 private:
  Reporter& reporter_;
  std::string reason_;
  std::chrono::steady_clock::time_point due_ = std::chrono::steady_clock::now() + std::chrono::seconds(2);
};

}  // namespace trainer
