#pragma once

#include "trainer/base/reporter.h"

namespace trainer {

/// Discards all output. For work that is repeated, or whose diagnostics are returned to the caller.
struct MutedReporter final : Reporter {
  void say(const std::string& /*line*/) override {}
  void diagnose(const Diagnostic& /*diagnostic*/) override {}
  void progress(const Progress& /*progress*/) override {}
};

}  // namespace trainer
