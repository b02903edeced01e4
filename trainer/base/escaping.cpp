#include "trainer/base/escaping.h"

#include <fmt/format.h>

namespace trainer {
namespace {

struct ControlCharacter {
  unsigned code_point = 0;
  size_t bytes = 0;  ///< 0 if there is none.
};

ControlCharacter leading_control(std::string_view text) {
  const auto byte = [&](size_t i) -> unsigned { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  if (byte(0) < 0x20 || byte(0) == 0x7F) return {byte(0), 1};
  if (byte(0) == 0xC2 && byte(1) >= 0x80 && byte(1) < 0xA0) return {byte(1), 2};
  if (byte(0) != 0xE2 || byte(1) < 0x80 || byte(2) < 0x80 || byte(2) > 0xBF) return {};
  const unsigned point = 0x2000 + ((byte(1) - 0x80) * 0x40) + (byte(2) - 0x80);
  return {point, (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069) ? 3U : 0U};
}

std::string escape_sequence(unsigned code_point) {
  const size_t named = std::u32string_view(U"\n\r\t").find(code_point);
  return named == std::u32string_view::npos ? fmt::format("\\u{:04x}", code_point) : std::string{'\\', "nrt"[named]};
}

std::string escape_controls(std::string_view text, bool keep_line_breaks) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const auto [code_point, bytes] = leading_control(text);
    if (bytes == 0 || (keep_line_breaks && code_point == '\n')) {
      result += text.front();
      text.remove_prefix(1);
    } else {
      result += escape_sequence(code_point);
      text.remove_prefix(bytes);
    }
  }
  return result;
}

}  // namespace

std::string escaped(std::string_view text) { return escape_controls(text, false); }
std::string escaped_lines(std::string_view text) { return escape_controls(text, true); }

}  // namespace trainer
