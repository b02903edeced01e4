#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// How far a task has come. It ends when `done` reaches `total`.
struct TRAINER_API Progress {
  std::string task;
  int64_t done = 0;
  int64_t total = 0;  ///< 0 if it is not known.
  double amount = 0;  ///< What has been processed, for the rate.
  std::string unit;   ///< Of `amount`: "rows" or "MB".
  std::optional<double> loss = std::nullopt;
};

/// Shows messages to the user. Library code never prints by itself.
class TRAINER_API Reporter {
 public:
  virtual ~Reporter() = default;

  virtual void say(const std::string& line) = 0;
  virtual void diagnose(const Diagnostic& diagnostic) = 0;
  virtual void progress(const Progress& progress) = 0;

  void diagnose_all(const std::vector<Diagnostic>& diagnostics) {
    for (const Diagnostic& diagnostic : diagnostics) diagnose(diagnostic);
  }
};

}  // namespace trainer
