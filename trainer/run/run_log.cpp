#include "trainer/run/run_log.h"

#include <set>

#include "trainer/base/escaping.h"
#include "trainer/base/json_codec.h"
#include "trainer/base/render.h"
#include "trainer/base/wording.h"

namespace trainer {

RunLog::RunLog(const RunFolder& folder, Reporter& next) : folder_(folder), next_(next) {
  append("out.log", "");
  append("diagnostics.jsonl", "");
  const Path records = folder.path() / "diagnostics.jsonl";
  if (std::error_code ignored; !folder.earlier_config() || !std::filesystem::is_regular_file(records, ignored)) return;
  // A run that is recovered keeps its notes and warnings. A line that a kill has cut short is skipped.
  for (const std::string& line : split(Blob::read(records).view(), '\n')) {
    try {
      const auto earlier = parse_json(line).get<Diagnostic>();
      if (earlier.severity != Severity::error) diagnostics_.push_back(earlier);
    } catch (const std::exception&) {
      continue;
    }
  }
}

void RunLog::append(const char* name, const std::string& text) {
  outputs_[name].write(*this, [&] { append_file(folder_.path() / name, text); });
}

void RunLog::say(const std::string& line) {
  next_.say(line);
  append("out.log", escaped_lines(line) + "\n");
}

void RunLog::diagnose(const Diagnostic& diagnostic) {
  next_.diagnose(diagnostic);
  record(diagnostic);
}

void RunLog::record(const Diagnostic& diagnostic) {
  diagnostics_.push_back(diagnostic);
  append("out.log", render(diagnostic) + "\n\n");
  append("diagnostics.jsonl", to_text(diagnostic) + "\n");
}

void RunLog::show(RunRecord record) {
  record_ = std::move(record);
  write_report("running");
}

void RunLog::close(const std::string& status, const std::vector<Diagnostic>& errors) {
  for (const Diagnostic& error : errors) record(error);
  write_report(status);
}

void RunLog::write_report(const std::string& status) {
  // The curves of a run that is being recovered stay until its ranks have read them from the checkpoint.
  if (record_.points.empty() && (folder_.earlier_config() || file_exists(folder_.path() / "checkpoints"))) return;
  std::vector<Diagnostic> distinct;
  std::set<std::string> seen;
  std::ranges::copy_if(diagnostics_, std::back_inserter(distinct),
                       [&](const Diagnostic& diagnostic) { return seen.insert(render(diagnostic)).second; });
  const std::string title =
      (std::filesystem::absolute(folder_.root()) / "").lexically_normal().parent_path().filename();
  const std::string page = report_page(title, status, record_, distinct);
  outputs_["report.html"].write(*this, [&] { write_file(folder_.path() / "report.html", page); });
}

}  // namespace trainer
