#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

namespace trainer {

/// Memory that a rank shares with its supervisor, for its stack. The rank only writes addresses, which is safe in a
/// signal handler. The supervisor can name them, since a fork keeps the layout.
class SharedBacktrace {
 public:
  SharedBacktrace();

  /// In the rank: from now on, a crash or a `request` fills the box.
  void arm() const;

  /// Asks the main thread of the process, and wakes it if it is stopped.
  static void request(pid_t pid);
  [[nodiscard]] bool is_filled() const;
  /// A line for each call, innermost first.
  [[nodiscard]] std::vector<std::string> frames() const;

  struct Content;

 private:
  std::shared_ptr<Content> content_;
};

}  // namespace trainer
