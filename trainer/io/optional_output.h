#pragma once

#include <functional>
#include <utility>

#include "trainer/base/reporter.h"

namespace trainer {

/// A file that training can do without, such as a log.
class OptionalOutput {
 public:
  /// Runs `action`, and returns whether it succeeded. The first `Error` from it becomes a warning.
  bool write(Reporter& reporter, const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (Error& error) {
      Diagnostic& failure = error.diagnostics().front();
      failure.severity = Severity::warning;
      if (!std::exchange(has_warned_, true)) reporter.diagnose(failure.with_note("training continues without it"));
      return false;
    }
  }

 private:
  bool has_warned_ = false;
};

}  // namespace trainer
