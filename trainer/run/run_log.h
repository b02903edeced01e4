#pragma once

#include "trainer/base/reporter.h"
#include "trainer/report/page.h"

#include "trainer/io/files.h"

namespace trainer {

/// Passes everything on, and keeps `out.log`, `diagnostics.jsonl` and `report.html` in a run's folder.
class RunLog final : public Reporter {
 public:
  RunLog(Path folder, Reporter& next);

  void say(const std::string& line) override;
  void diagnose(const Diagnostic& diagnostic) override;
  void progress(const Progress& progress) override { next_.progress(progress); }

  /// Rewrites the report.
  void show(RunRecord record);
  /// Gives the report its last `status`, and writes `errors` to the files alone. This is best effort, since the
  /// failure may well be that the disk is full.
  void close(const std::string& status, const std::vector<Diagnostic>& errors = {});

 private:
  void record(const Diagnostic& diagnostic);
  void write_report(const std::string& status) const;

  Path folder_;
  Reporter& next_;
  RunRecord record_;
  std::vector<Diagnostic> diagnostics_;
};

}  // namespace trainer
