#include "trainer/io/text_file.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/json_codec.h"
#include "trainer/io/text_stream.h"

namespace trainer {
namespace {

int lines_before(std::string_view text, size_t offset) {
  return static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

/// Reading a deeper value would overflow the stack.
bool nests_too_deep(std::string_view json) {
  size_t depth = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size() && depth <= kDeepestNesting; ++i) {
    if (json[i] == '"') in_string = !in_string;
    if (in_string && json[i] == '\\') ++i;
    if (in_string) continue;
    if (json[i] == '[' || json[i] == '{') ++depth;
    if ((json[i] == ']' || json[i] == '}') && depth > 0) --depth;
  }
  return depth > kDeepestNesting;
}

}  // namespace

TextFile TextFile::decode(std::string name, std::string bytes) {  // NOLINT(performance-unnecessary-value-param)
  return TextStream(std::move(name), chunks_of(bytes)).read_all();
}

void at_line(const std::string& file, int line, const std::function<void()>& action) {
  try {
    action();
  } catch (Error& error) {
    if (Diagnostic& first = error.diagnostics().front(); first.span.file.empty()) first.in(file, line);
    throw;
  }
}

void check_line_length(size_t bytes, const std::string& file, int line) {
  if (bytes <= kLongestLine) return;
  throw Error(Diagnostic(Code::invalid_data, "the line is longer than 16 MiB").in(file, line));
}

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

Json parse_json_object(std::string_view text, Code code, const std::string& file, int line) {
  if (nests_too_deep(text)) {
    throw Error(Diagnostic(code, fmt::format("the JSON nests more than {} deep", kDeepestNesting)).in(file, line));
  }
  Json value;
  try {
    value = parse_json(text);
  } catch (const Json::exception& error) {
    const std::string report = error.what();  // "[json.exception...] parse error at ...: cause"
    const size_t cause = std::min(report.find(": "), report.size() - 2) + 2;
    if (const auto* syntax = dynamic_cast<const Json::parse_error*>(&error)) {
      line += lines_before(text, syntax->byte - 1);
    }
    throw Error(Diagnostic(code, "this is not valid JSON")
                    .in(file, line)
                    .with_note(report.substr(cause < report.size() ? cause : 0, 200)));
  }
  if (value.is_object()) return value;
  throw Error(
      Diagnostic(code, fmt::format("expected a JSON object, but found a JSON {}", value.type_name())).in(file, line));
}

}  // namespace trainer
