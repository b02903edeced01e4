#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

namespace trainer {

/// Memory that a rank shares with its supervisor, for its backtrace. The rank only writes addresses, which is safe in
/// a signal handler. The supervisor can symbolize them, since a fork keeps the address space layout.
class SharedBacktrace {
 public:
  SharedBacktrace();

  /// In the rank: from now on, a crash or a `request` records the backtrace.
  void arm() const;

  /// Signals the main thread of the process to record its backtrace, and continues the process if it is stopped.
  static void request(pid_t pid);
  [[nodiscard]] bool is_filled() const;
  /// A line for each call, innermost first.
  [[nodiscard]] std::vector<std::string> frames() const;

  struct Content;

 private:
  std::shared_ptr<Content> content_;
};

}  // namespace trainer
