#pragma once

#include <atomic>

namespace trainer {

/// While an instance exists, all wrapped models ignore forward and backward passes: those come from a diagnosis, not
/// from the script.
class ReplayScope {
 public:
  ReplayScope() { ++depth(); }
  ReplayScope(const ReplayScope&) = delete;
  ReplayScope& operator=(const ReplayScope&) = delete;
  ~ReplayScope() { --depth(); }

  [[nodiscard]] static bool is_active() { return depth() > 0; }

 private:
  static std::atomic<int>& depth() {
    static std::atomic<int> depth = 0;
    return depth;
  }
};

}  // namespace trainer
