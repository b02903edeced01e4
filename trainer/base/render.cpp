#include "trainer/base/render.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/escaping.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

constexpr std::string_view kBold = "1";
constexpr std::string_view kMargin = "1;34";

std::string_view style_of(Severity severity) {
  if (severity == Severity::error) return "1;31";
  return severity == Severity::warning ? "1;33" : "1;36";
}

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

size_t character_count(std::string_view text) {
  return text.size() - static_cast<size_t>(std::ranges::count_if(text, continues_character));
}

std::string location_of(const Diagnostic& diagnostic) {
  const Span& span = diagnostic.span;
  std::string text = span.file;
  if (span.line > 0) text += fmt::format(":{}", span.line);
  if (span.column > 0) text += fmt::format(":{}", span.column);
  if (diagnostic.config_path.empty()) return text;
  return text.empty() ? diagnostic.config_path : fmt::format("{}, at {}", text, diagnostic.config_path);
}

struct Excerpt {
  std::string text;
  size_t indent;
  size_t width;
};

/// The span's line, cut to the span's surroundings where it is long (a config on one line).
Excerpt excerpt_of(const Span& span) {
  constexpr size_t kContext = 60;
  std::string line = span.excerpt;
  std::ranges::replace(line, '\t', ' ');
  const size_t start = std::min(static_cast<size_t>(span.column - 1), line.size());
  const std::string marked = line.substr(start, static_cast<size_t>(span.length));
  size_t from = start > kContext ? start - kContext : 0;
  size_t to = std::min(line.size(), start + marked.size() + kContext);
  while (from > 0 && continues_character(line[from])) --from;
  while (to < line.size() && continues_character(line[to])) ++to;
  const std::string before = (from > 0 ? "..." : "") + escaped(line.substr(from, start - from));
  return {before + escaped(line.substr(start, to - start)) + (to < line.size() ? "..." : ""), character_count(before),
          std::max<size_t>(1, character_count(escaped(marked)))};
}

}  // namespace

std::string render(const Diagnostic& diagnostic, bool color) {
  const auto paint = [color](std::string_view style, std::string_view text) {
    return color ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
  };
  const std::string_view accent = style_of(diagnostic.severity);
  const std::string line = std::to_string(diagnostic.span.line);
  const std::string gutter(std::max<size_t>(line.size(), 2), ' ');
  const auto footer = [&](std::string_view kind, const std::string& text) {
    const std::string indented = join(split(escaped_lines(text), '\n'), "\n" + gutter + "     ");
    return fmt::format("\n{} {} {}: {}", gutter, paint(kMargin, "="), paint(kBold, kind), indented);
  };

  std::string out = paint(accent, fmt::format("{}[{}]", name_of(diagnostic.severity), name_of(diagnostic.code))) +
                    paint(kBold, ": " + escaped(diagnostic.message));
  if (const std::string location = location_of(diagnostic); !location.empty()) {
    out += fmt::format("\n{}{} {}", gutter, paint(kMargin, "-->"), escaped(location));
  }
  if (diagnostic.span.column > 0 && !diagnostic.span.excerpt.empty()) {
    const Excerpt excerpt = excerpt_of(diagnostic.span);
    const std::string bar = paint(kMargin, gutter + " |");
    const std::string label = diagnostic.label.empty() ? "" : " " + escaped(diagnostic.label);
    out += fmt::format("\n{}\n{} {}\n{} {}{}", bar, paint(kMargin, fmt::format("{:>2} |", line)), excerpt.text, bar,
                       std::string(excerpt.indent, ' '), paint(accent, std::string(excerpt.width, '^') + label));
  } else if (!diagnostic.label.empty()) {
    out += footer("note", diagnostic.label);
  }
  for (const std::string& note : diagnostic.notes) out += footer("note", note);
  if (!diagnostic.help.empty()) out += footer("help", diagnostic.help);
  return out;
}

}  // namespace trainer
