#pragma once

#include <span>
#include <string_view>

#include "trainer/base/reporter.h"
#include "trainer/distributed/group.h"

namespace trainer {

/// A test of something that a job needs. All ranks run it together.
struct Check {
  std::string_view name;
  /// Returns an object with a `detail` text and any measurements. Throws if the check fails.
  Json (*run)(Group& group, Reporter& reporter);
};

/// In the order in which they run.
[[nodiscard]] std::span<const Check> all_checks();

}  // namespace trainer
