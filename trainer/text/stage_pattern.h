#pragma once

#include <string>
#include <vector>

#include "registry/regex.h"
#include "trainer/text/tokenizer_stages.h"
#include "trainer/text/unicode.h"

namespace trainer {

/// A part of a text, and whether a pattern matches it.
struct TextSegment {
  std::u32string text;
  bool is_match = false;
};

/// A stage's `pattern`: `{"String": ...}` or `{"Regex": ...}`.
[[nodiscard]] inline Regex read_stage_pattern(const Json& pattern) {
  std::string escaped;
  for (const char byte : pattern.value("String", "")) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(byte) != std::string_view::npos) escaped += '\\';
    escaped += byte;
  }
  Regex regex(pattern.value("Regex", escaped));
  if (regex.can_match_empty()) {
    throw UnsupportedStage("a pattern that can match an empty text, `" + regex.pattern() + "`");
  }
  return regex;
}

/// The matches and what lies between them, in order. None is empty.
[[nodiscard]] inline std::vector<TextSegment> segments_of(std::u32string_view text, const Regex& pattern) {
  const std::string bytes = unicode::encode(text);
  std::vector<TextSegment> segments;
  std::string_view rest = bytes;
  for (const std::string_view match : pattern.find_all(bytes)) {
    const auto gap = static_cast<size_t>(match.data() - rest.data());
    if (gap > 0) segments.push_back({unicode::decode(rest.substr(0, gap))});
    segments.push_back({unicode::decode(match), true});
    rest.remove_prefix(gap + match.size());
  }
  if (!rest.empty()) segments.push_back({unicode::decode(rest)});
  return segments;
}

}  // namespace trainer
