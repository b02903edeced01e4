#include "tests/compatibility/api_headers.h"

#include <algorithm>
#include <iterator>

#include "registry/regex.h"
#include "tests/support/paths.h"

namespace trainer::test::api {
namespace {

/// Each comment, `#include` line and token. The backslash that continues a line counts as white space.
std::vector<std::string_view> lex(std::string_view source) {
  static const Regex lexeme(R"re((?sx)
      //[^\n]* | /\*.*?\*/ | \#\s*include\s*[<"][^>"]*[>"]
    | \w*R"([^(\s"]*)\(.*?\)\1" | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | \d[\w']* | \w+ | [^\s\\])re");
  return lexeme.find_all(source);
}

bool is_include(std::string_view lexeme) { return lexeme.starts_with('#') && lexeme.size() > 1; }

void add_with_includes(const std::string& header, Names& headers) {
  if (!headers.insert(header).second) return;
  const std::string source = source_text(header);
  for (const std::string_view lexeme : lex(source)) {
    if (!is_include(lexeme)) continue;
    const size_t start = lexeme.find_first_of("<\"") + 1;
    const std::string name(lexeme.substr(start, lexeme.size() - start - 1));
    if (name.starts_with("trainer/") || name.starts_with("registry/") || lexeme.ends_with('"')) {
      add_with_includes(name, headers);
    }
  }
}

}  // namespace

std::string source_text(const std::string& file) { return text_of(Path(kSourceFolder) / file); }

Strings code_tokens(std::string_view source) {
  Strings tokens;
  for (const std::string_view lexeme : lex(source)) {
    if (!lexeme.starts_with("//") && !lexeme.starts_with("/*") && !is_include(lexeme)) tokens.emplace_back(lexeme);
  }
  return tokens;
}

Names included_headers(const std::string& header) {
  Names headers;
  add_with_includes(header, headers);
  return headers;
}

Names public_headers() {
  Names headers;
  for (const char* header : kStableHeaders) add_with_includes(header, headers);
  return headers;
}

Strings difference(const Names& names, const Names& others) {
  Strings rest;
  std::ranges::set_difference(names, others, std::back_inserter(rest));
  return rest;
}

}  // namespace trainer::test::api
