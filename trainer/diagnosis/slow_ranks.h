#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// Notices a rank that is much slower than the others in many steps in a row.
class SlowRankWatch {
 public:
  /// Takes the time of each rank's forward passes in a step, which is 0 for an idle one. Gives `slow-rank` once.
  [[nodiscard]] std::optional<Diagnostic> observe(std::vector<double> seconds);

 private:
  ptrdiff_t slowest_ = -1;
  int64_t streak_ = 0;
  double own_seconds_ = 0;
  double usual_seconds_ = 0;
  bool reported_ = false;
};

}  // namespace trainer
