#include "registry/jsonnet.h"

#include <fmt/format.h>

extern "C" {
#include <libjsonnet.h>
}
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "registry/limits.h"
#include "registry/regex.h"
#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

class Evaluator {
 public:
  explicit Evaluator(ImportFilter filter) : filter_(std::move(filter)) {
    jsonnet_import_callback(vm_.get(), &Evaluator::import, this);
    for (char* const* entry = environ; *entry != nullptr; ++entry) {
      const std::string variable = *entry;
      const size_t equals = variable.find('=');
      if (equals != std::string::npos) {
        jsonnet_ext_var(vm_.get(), variable.substr(0, equals).c_str(), &variable[equals + 1]);
      }
    }
  }

  Json evaluate(const Source& source) {
    sources_[source.name] = source;
    int failed = 0;
    char* buffer = jsonnet_evaluate_snippet(vm_.get(), source.name.c_str(), source.text.c_str(), &failed);
    const std::string result = buffer;
    jsonnet_realloc(vm_.get(), buffer, 0);
    if (failed != 0) throw Error(diagnose(result, source.name));
    return parse_json(result);
  }

 private:
  /// Jsonnet's import callback: 0 with the file's text, or 1 with the reason.
  static int import(void* context, const char* base, const char* relative, char** found, char** buffer, size_t* size) {
    auto& self = *static_cast<Evaluator*>(context);
    const auto respond = [&](const std::string& text) {
      *buffer = self.copy(text);
      *size = text.size();
    };
    try {
      const Source source = read_source((std::filesystem::path(base) / relative).string());
      self.sources_[source.name] = source;
      respond(self.filter_ ? self.filter_(source) : source.text);
      *found = self.copy(source.name);
      return 0;
    } catch (const std::exception& error) {
      respond(error.what());
      return 1;
    }
  }

  char* copy(const std::string& text) {
    char* buffer = jsonnet_realloc(vm_.get(), nullptr, text.size() + 1);
    std::memcpy(buffer, text.c_str(), text.size() + 1);
    return buffer;
  }

  /// Jsonnet reports "STATIC ERROR: FILE:LINE:COLUMN: message", or "RUNTIME ERROR: message" and a stack trace.
  [[nodiscard]] Diagnostic diagnose(const std::string& report, const std::string& file) const {
    static const Regex headline(
        R"((?s)^(?:STATIC ERROR:(?: .*?:\(?\d[-\d:()]*:)?|RUNTIME ERROR:) *(.*?)\s*(?:\n\t|$))");
    static const Regex position(R"((?:^STATIC ERROR: |\n\t)([^\t\n]+?):\(?(\d+):(\d+)(?:-(\d+))?)");
    const auto message = headline.captures(report);
    Diagnostic diagnostic(Code::invalid_config, message.empty() ? report : message[1]);
    diagnostic.in(file);
    for (std::string rest = report;;) {  // The innermost frame outside the standard library.
      const auto frame = position.captures(rest);
      if (frame.empty()) break;
      if (const auto source = sources_.find(frame[1]); source != sources_.end()) {
        const int column = std::stoi(frame[3]);
        const int length = frame[4].empty() ? 1 : std::stoi(frame[4]) - column;
        diagnostic.span = span_in(source->second, std::stoi(frame[2]), column, length);
        break;
      }
      rest = rest.substr(rest.find(frame[0]) + frame[0].size());
    }
    if (report.starts_with("RUNTIME ERROR: undefined external variable")) {
      diagnostic.with_help("`std.extVar` reads environment variables; export this one");
    }
    return diagnostic;
  }

  std::unique_ptr<JsonnetVm, decltype(&jsonnet_destroy)> vm_{jsonnet_make(), &jsonnet_destroy};
  ImportFilter filter_;
  std::map<std::string, Source> sources_;
};

}  // namespace

Source read_source(const std::string& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream || std::filesystem::is_directory(file)) {
    throw Error(Code::unreadable_file,
                fmt::format("cannot read `{}`: {}", file, std::strerror(stream ? EISDIR : errno)));
  }
  std::string text;
  for (std::array<char, 65536> buffer{}; stream;) {
    stream.read(buffer.data(), buffer.size());
    text.append(buffer.data(), static_cast<size_t>(stream.gcount()));
    if (text.size() <= kLargestConfig) continue;
    throw Error(Diagnostic(Code::invalid_config, "the file is larger than 64 MiB, which is the limit").in(file));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw Error(Diagnostic(Code::invalid_config, "the file is UTF-16").in(file).with_help("save it as UTF-8"));
  }
  return {file, text};
}

Span span_in(const Source& source, int line, int column, int length) {
  size_t start = 0;
  for (int i = 1; i < line && start < source.text.size(); ++i) {
    start = std::min(source.text.find('\n', start), source.text.size() - 1) + 1;
  }
  const size_t end = std::min(source.text.find_first_of("\r\n", start), source.text.size());
  return {source.name, line, column, length, source.text.substr(start, end - start)};
}

Json evaluate_jsonnet(const Source& source, const ImportFilter& filter) { return Evaluator(filter).evaluate(source); }

}  // namespace trainer
