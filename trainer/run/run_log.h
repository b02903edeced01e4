#pragma once

#include "trainer/base/reporter.h"
#include "trainer/io/optional_output.h"
#include "trainer/report/page.h"
#include "trainer/run/run_folder.h"

namespace trainer {

/// Forwards everything to `next`, and maintains `out.log`, `diagnostics.jsonl` and `report.html` in a run's folder. A
/// file that cannot be written causes only a warning.
class RunLog final : public Reporter {
 public:
  RunLog(const RunFolder& folder, Reporter& next);

  void say(const std::string& line) override;
  void diagnose(const Diagnostic& diagnostic) override;
  void progress(const Progress& progress) override { next_.progress(progress); }

  /// Rewrites the report.
  void show(RunRecord record);
  /// Sets the report's final `status`, and writes `errors` to the files without forwarding them.
  void close(const std::string& status, const std::vector<Diagnostic>& errors = {});

 private:
  void append(const char* name, const std::string& text);
  void record(const Diagnostic& diagnostic);
  void write_report(const std::string& status);

  const RunFolder& folder_;
  Reporter& next_;
  RunRecord record_;
  std::vector<Diagnostic> diagnostics_;
  std::map<std::string, OptionalOutput> outputs_;
};

}  // namespace trainer
