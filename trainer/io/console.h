#pragma once

#include <chrono>
#include <string>

#include "trainer/base/reporter.h"

namespace trainer {

/// Reports on standard error: with colour and one progress bar on a terminal, and in plain lines elsewhere.
class Console final : public Reporter {
 public:
  /// `plain` asks for plain lines on a terminal too.
  explicit Console(bool plain = false);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() override;

  void say(const std::string& line) override;
  void diagnose(const Diagnostic& diagnostic) override;
  void progress(const Progress& progress) override;

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();
  void print(const std::string& text);

  bool interactive_;
  bool color_;
  bool bar_visible_ = false;
  Progress first_;  ///< The first report of the current task, from which the rate is measured.
  Clock::time_point started_;
  Clock::time_point shown_;
};

/// "0:07" or "1:02:03".
[[nodiscard]] std::string clock_time(double seconds);

}  // namespace trainer
