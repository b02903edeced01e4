#include "trainer/io/console.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "trainer/base/escaping.h"
#include "trainer/base/render.h"
#include "trainer/io/files.h"

namespace trainer {
namespace {

using std::chrono_literals::operator""ms;

constexpr auto kBarInterval = 100ms;
constexpr auto kLineInterval = 10000ms;

int terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

double fraction_of(const Progress& progress) {
  return std::clamp(static_cast<double>(progress.done) / static_cast<double>(progress.total), 0.0, 1.0);
}

std::string progress_stats(const Progress& first, const Progress& now, double seconds) {
  std::string text = now.total > 0 ? fmt::format("{:3.0f}%", std::floor(100 * fraction_of(now)))
                                   : fmt::format("{:.0f} {}", now.amount, now.unit);
  if (now.loss) text += fmt::format("  loss {:.4f}", *now.loss);
  if (now.done <= first.done || seconds <= 0) return text;
  text += fmt::format("  {:.0f} {}/s", (now.amount - first.amount) / seconds, now.unit);
  const double left = seconds * static_cast<double>(now.total - now.done) / static_cast<double>(now.done - first.done);
  return now.total > 0 ? fmt::format("{}  {} left", text, clock_time(left)) : text;
}

/// Never wider than the terminal, since a wrapped line cannot be drawn over.
std::string bar_line(const Progress& progress, const std::string& stats) {
  const int width = terminal_width() - 1;
  const int bar_width = std::min(30, width - static_cast<int>(progress.task.size() + stats.size()) - 2);
  if (bar_width < 5 || progress.total <= 0) return (progress.task + " " + stats).substr(0, static_cast<size_t>(width));
  std::string bar;
  for (int i = 0; i < bar_width; ++i) bar += i < fraction_of(progress) * bar_width ? "━" : "─";
  return fmt::format("{} {} {}", progress.task, bar, stats);
}

}  // namespace

Console::Console(bool plain)
    : interactive_(!plain && isatty(STDERR_FILENO) != 0 && environment_variable("TERM") != "dumb"),
      color_(interactive_ && !environment_variable("NO_COLOR")) {}

Console::~Console() { erase_bar(); }

void Console::erase_bar() {
  if (bar_visible_) std::cerr << "\r\x1b[K";
  bar_visible_ = false;
}

void Console::print(const std::string& text) {
  erase_bar();
  std::cerr << text + "\n";
}

void Console::say(const std::string& line) { print(escaped_lines(line)); }

void Console::diagnose(const Diagnostic& diagnostic) { print(render(diagnostic, color_) + "\n"); }

void Console::progress(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.total > 0 && progress.done >= progress.total) {
    erase_bar();
    first_ = {};
    return;
  }
  if (progress.task != first_.task || progress.done < first_.done) {
    first_ = progress;
    started_ = shown_ = now;
  }
  if (now - shown_ < (interactive_ ? kBarInterval : kLineInterval)) return;
  shown_ = now;
  const std::string stats = progress_stats(first_, progress, std::chrono::duration<double>(now - started_).count());
  if (interactive_) {
    std::cerr << "\r" + escaped(bar_line(progress, stats)) + "\x1b[K";
    bar_visible_ = true;
  } else {
    say(progress.task + ": " + stats);
  }
}

std::string clock_time(double seconds) {
  const int64_t rounded = std::llround(seconds);
  if (rounded < 3600) return fmt::format("{}:{:02}", rounded / 60, rounded % 60);
  return fmt::format("{}:{:02}:{:02}", rounded / 3600, rounded / 60 % 60, rounded % 60);
}

}  // namespace trainer
