#include "trainer/run/run_log.h"

#include "trainer/base/json_codec.h"
#include "trainer/base/render.h"
#include "trainer/base/wording.h"

namespace trainer {

RunLog::RunLog(Path folder, Reporter& next) : folder_(std::move(folder)), next_(next) {
  append_file(folder_ / "out.log", "");
  append_file(folder_ / "diagnostics.jsonl", "");
  // A run that is recovered keeps its notes and warnings. A line that a kill has cut short is skipped.
  for (const std::string& line : split(Blob::read(folder_ / "diagnostics.jsonl").view(), '\n')) {
    try {
      const auto earlier = parse_json(line).get<Diagnostic>();
      if (earlier.severity != Severity::error) diagnostics_.push_back(earlier);
    } catch (const std::exception&) {
      continue;
    }
  }
}

void RunLog::say(const std::string& line) {
  next_.say(line);
  append_file(folder_ / "out.log", line + "\n");
}

void RunLog::diagnose(const Diagnostic& diagnostic) {
  next_.diagnose(diagnostic);
  record(diagnostic);
}

void RunLog::record(const Diagnostic& diagnostic) {
  diagnostics_.push_back(diagnostic);
  append_file(folder_ / "out.log", render(diagnostic) + "\n\n");
  append_file(folder_ / "diagnostics.jsonl", to_text(diagnostic) + "\n");
}

void RunLog::show(RunRecord record) {
  record_ = std::move(record);
  write_report("running");
}

void RunLog::close(const std::string& status, const std::vector<Diagnostic>& errors) {
  try {
    for (const Diagnostic& error : errors) record(error);
    write_report(status);
  } catch (const Error&) {
    return;
  }
}

void RunLog::write_report(const std::string& status) const {
  // The curves of a run that is being recovered stay until its ranks have read them from the checkpoint.
  if (record_.points.empty() && file_exists(folder_ / "checkpoints")) return;
  std::vector<Diagnostic> distinct;
  std::set<std::string> seen;
  std::ranges::copy_if(diagnostics_, std::back_inserter(distinct),
                       [&](const Diagnostic& diagnostic) { return seen.insert(render(diagnostic)).second; });
  const std::string title = (std::filesystem::absolute(folder_) / "").lexically_normal().parent_path().filename();
  write_file(folder_ / "report.html", report_page(title, status, record_, distinct));
}

}  // namespace trainer
