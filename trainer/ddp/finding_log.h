#pragma once

#include <mutex>
#include <set>
#include <vector>

#include "trainer/base/reporter.h"
#include "trainer/ddp/coordinator.h"
#include "trainer/ddp/options.h"

namespace trainer {

/// The findings about one wrapped model. Each is printed once per job, as a note or a warning. With `strict`, warnings
/// become errors, which are queued until `throw_pending`.
class FindingLog final : public Reporter {
 public:
  /// The arguments must outlive this.
  FindingLog(const DataParallelOptions& options, const ScriptHooks& script, Coordinator& coordinator, int member);

  /// For a finding that all ranks report in the same step. Rank 0 prints it.
  void diagnose(const Diagnostic& diagnostic) override { add(diagnostic, /*on_all_ranks=*/true); }
  /// For a finding that only some ranks may report. The first rank to report it prints it.
  void diagnose_locally(const Diagnostic& diagnostic) { add(diagnostic, /*on_all_ranks=*/false); }
  void say(const std::string& /*line*/) override {}
  void progress(const Progress& /*progress*/) override {}

  [[nodiscard]] bool ignores(Code code) const { return options_.exemptions.ignore.contains(code); }
  void throw_pending();
  /// Prints the queued errors, for a caller that cannot throw. Returns whether there were any.
  bool show_pending();
  [[nodiscard]] std::vector<Diagnostic> findings() const;

 private:
  void add(Diagnostic diagnostic, bool on_all_ranks);
  [[nodiscard]] bool claim(const Diagnostic& diagnostic);
  [[nodiscard]] std::vector<Diagnostic> take_pending();

  const DataParallelOptions& options_;
  const ScriptHooks& script_;
  Coordinator& coordinator_;
  int member_;
  mutable std::mutex mutex_;
  std::vector<Diagnostic> findings_;
  std::vector<Diagnostic> pending_;
};

}  // namespace trainer
