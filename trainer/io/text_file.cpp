#include "trainer/io/text_file.h"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "trainer/base/json_codec.h"
#include "trainer/io/unpack.h"

namespace trainer {
namespace {

int lines_before(std::string_view text, size_t offset) {
  return static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

/// A lone surrogate or half a unit comes out as bytes that are not UTF-8, for `check_utf8` to find.
std::string from_utf16(std::string_view bytes, bool little_endian) {
  const auto unit_at = [&](size_t i) {
    const int first = static_cast<unsigned char>(bytes[i]);
    const int second = static_cast<unsigned char>(bytes[i + 1]);
    return little_endian ? first + (256 * second) : (256 * first) + second;
  };
  std::string text;
  for (size_t i = 0; i + 1 < bytes.size(); i += 2) {
    int32_t point = unit_at(i);
    if (point / 0x400 == 0xD800 / 0x400 && i + 3 < bytes.size() && unit_at(i + 2) / 0x400 == 0xDC00 / 0x400) {
      i += 2;
      point = 0x10000 + ((point - 0xD800) * 0x400) + (unit_at(i) - 0xDC00);
    }
    std::array<utf8proc_uint8_t, 4> encoded{};
    text.append(encoded.begin(), encoded.begin() + utf8proc_encode_char(point, encoded.data()));
  }
  return bytes.size() % 2 == 0 ? text : text + "\xFF";
}

std::string as_utf8(std::string bytes) {
  const std::string_view view = bytes;
  if (view.starts_with("\xFF\xFE")) return from_utf16(view.substr(2), true);
  if (view.starts_with("\xFE\xFF")) return from_utf16(view.substr(2), false);
  // Without a byte-order mark, UTF-16 is detected by zeros in every other byte of the first 64.
  std::array<size_t, 2> zeros{};
  const size_t sample = std::min<size_t>(view.size(), 64);
  for (size_t i = 0; i < sample; ++i) zeros.at(i % 2) += view[i] == '\0' ? 1 : 0;
  if (std::ranges::min(zeros) == 0 && std::ranges::max(zeros) * 4 > sample) return from_utf16(view, zeros[0] == 0);
  return bytes;
}

/// Concatenated files have a byte-order mark at the start of other lines too.
void drop_byte_order_marks(std::string& text) {
  constexpr std::string_view kMark = "\xEF\xBB\xBF";
  if (text.find(kMark) == std::string::npos) return;
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if ((kept == 0 || text[kept - 1] == '\n') && text.compare(i, kMark.size(), kMark) == 0) {
      i += kMark.size() - 1;
    } else {
      text[kept++] = text[i];
    }
  }
  text.resize(kept);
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

void unify_line_endings(std::string& text) {
  size_t kept = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    // A CRLF that passes through Windows' text mode once more gets a second CR.
    if (text[i] == '\r' && (text[i + 1] == '\n' || text.compare(i, 3, "\r\r\n") == 0)) continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

void check_utf8(const TextFile& file) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(file.text.data());
  for (size_t offset = 0; offset < file.text.size();) {
    int32_t point = 0;
    const auto size = utf8proc_iterate(bytes + offset, static_cast<ptrdiff_t>(file.text.size() - offset), &point);
    if (size <= 0 || point == 0) {
      const char* remedy = size <= 0 ? "save it as UTF-8" : "remove its NUL bytes, or save it as UTF-8";
      throw Error(
          Diagnostic(Code::invalid_data, fmt::format("the file is not UTF-8 text: byte 0x{:02X}", bytes[offset]))
              .in(file.name, 1 + lines_before(file.text, offset))
              .with_help(is_packed(file.text) ? "it is packed twice; unpack it first" : remedy));
    }
    offset += static_cast<size_t>(size);
  }
}

}  // namespace

TextFile TextFile::decode(std::string name, std::string bytes) {
  TextFile result{std::move(name), as_utf8(std::move(bytes))};
  unify_line_endings(result.text);
  drop_byte_order_marks(result.text);
  result.for_each_line([&](std::string_view line, int number) { check_line_length(line.size(), result.name, number); });
  check_utf8(result);
  return result;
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
  if (bytes <= size_t{16} << 20U) return;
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
