// What the stable headers offer: the headers that they include, and the names that are marked and listed as stable.

#include <map>

#include "registry/regex.h"
#include "tests/compatibility/api_headers.h"
#include "tests/support/paths.h"
#include "trainer/base/wording.h"

namespace trainer::test::api {
namespace {

/// Names are relative to the namespace `trainer`, as in "unicode::lower".
struct Declarations {
  Names marked;
  Names unmarkable;  ///< Aliases, enums and macros.
};

/// The class or function whose mark is `tokens[mark]`.
std::string marked_name(const Strings& tokens, size_t mark) {
  if (tokens.at(mark - 1) == "class" || tokens.at(mark - 1) == "struct") return tokens.at(mark + 1);
  size_t next = mark;
  for (int angles = 0; angles > 0 || tokens.at(next) != "("; ++next) {
    if (tokens.at(next) == "<") ++angles;
    if (tokens.at(next) == ">") --angles;
  }
  return tokens.at(next - 1);
}

void add_declarations(std::string_view source, Declarations& found) {
  const Strings tokens = code_tokens(source);
  std::string prefix;
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    const std::string& previous = tokens[i - 1];
    if (previous == "namespace" && tokens[i] == "trainer") {
      prefix = tokens[i + 1] == ":" ? tokens.at(i + 3) + "::" : "";
    } else if (previous == "define" || previous == "using" || (i > 1 && tokens[i - 2] == "enum")) {
      found.unmarkable.insert(previous == "define" ? tokens[i] : prefix + tokens[i]);
    } else if (tokens[i] == "TRAINER_API") {
      found.marked.insert(prefix + marked_name(tokens, i));
    }
  }
}

Declarations declarations_in(const Names& headers) {
  Declarations found;
  for (const std::string& header : headers) add_declarations(source_text(header), found);
  return found;
}

/// By stable header: the names in the first column of the tables under its heading in `docs/api.md`.
std::map<std::string, Names> listed_names() {
  const Regex heading("^## (?:`(.+)`)?");
  const Regex quoted("`[^`]+`");
  std::map<std::string, Names> listed;
  std::string header;
  for (const std::string& line : split(source_text("docs/api.md"), '\n')) {
    if (const Strings match = heading.captures(line); !match.empty()) header = match.at(1);
    if (header.empty() || !line.starts_with('|')) continue;
    const std::string first_cell = split(line, '|').at(1);
    for (const std::string_view name : quoted.find_all(first_cell)) {
      listed[header].emplace(name.substr(1, name.size() - 2));
    }
  }
  return listed;
}

Names all_library_headers() {
  Names headers;
  for (const char* folder : {"registry", "trainer"}) {
    for (const Path& file : std::filesystem::recursive_directory_iterator(Path(kSourceFolder) / folder)) {
      if (file.extension() == ".h") headers.insert(file.lexically_relative(kSourceFolder).string());
    }
  }
  return headers;
}

}  // namespace

TEST_CASE("each stable header includes exactly the pinned headers") {
  const Json pinned = parse_json(source_text("tests/compatibility/api_includes.json"));
  for (const char* header : kStableHeaders) {
    INFO(header << ": all that it includes is installed, and must keep compiling in later releases. Prefer a forward "
                   "declaration. If the change is intended, edit tests/compatibility/api_includes.json.");
    const auto expected = pinned.at(header).get<Names>();
    const Names actual = included_headers(header);
    const Strings added = difference(actual, expected);
    const Strings removed = difference(expected, actual);
    CAPTURE(added, removed);
    CHECK(added.empty());
    CHECK(removed.empty());
  }
}

TEST_CASE("docs/api.md lists the names that are marked TRAINER_API, each under a header that offers it") {
  const std::map<std::string, Names> listed = listed_names();
  REQUIRE(keys_of(listed) == Strings(kStableHeaders.begin(), kStableHeaders.end()));

  Names all_listed;
  for (const auto& [header, names] : listed) {
    INFO(header);
    Declarations offered = declarations_in(included_headers(header));
    offered.marked.merge(offered.unmarkable);
    const Strings listed_but_not_marked = difference(names, offered.marked);
    CAPTURE(listed_but_not_marked);
    CHECK(listed_but_not_marked.empty());
    all_listed.insert(names.begin(), names.end());
  }
  const Strings marked_but_not_listed = difference(declarations_in(all_library_headers()).marked, all_listed);
  CAPTURE(marked_but_not_listed);
  CHECK(marked_but_not_listed.empty());
}

}  // namespace trainer::test::api
