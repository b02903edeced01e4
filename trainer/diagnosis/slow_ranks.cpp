#include "trainer/diagnosis/slow_ranks.h"

#include <fmt/format.h>

#include <algorithm>

namespace trainer {

std::optional<Diagnostic> SlowRankWatch::observe(std::vector<double> seconds) {
  constexpr int64_t kStreak = 20;
  constexpr double kJitter = 0.005;
  if (reported_ || seconds.size() < 2 || std::ranges::min(seconds) == 0) return std::nullopt;
  const ptrdiff_t slowest = std::ranges::max_element(seconds) - seconds.begin();
  std::ranges::sort(seconds);
  const double usual = seconds[(seconds.size() - 1) / 2];
  const bool lags = seconds.back() > (2 * usual) + kJitter;
  if (!lags || slowest != slowest_) *this = {};
  if (!lags) return std::nullopt;
  slowest_ = slowest;
  own_seconds_ += seconds.back();
  usual_seconds_ += usual;
  if (++streak_ < kStreak) return std::nullopt;

  reported_ = true;
  Diagnostic note(Code::slow_rank,
                  fmt::format("rank {} is {:.1f} times as slow as the others, which wait for it", slowest,
                              own_seconds_ / usual_seconds_),
                  Severity::note);
  note.ranks = {static_cast<int>(slowest)};
  return note.with_note(fmt::format("in {} steps in a row, its forward pass took {:.0f} ms, and theirs {:.0f} ms",
                                    kStreak, 1000 * own_seconds_ / kStreak, 1000 * usual_seconds_ / kStreak));
}

}  // namespace trainer
