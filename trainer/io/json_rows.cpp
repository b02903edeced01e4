#include "trainer/io/json_rows.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdlib>

#include "registry/regex.h"
#include "trainer/base/json_codec.h"

namespace trainer {
namespace {

/// nlohmann_json rejects `NaN` and rounds large integers, so these are parsed as strings with this prefix.
constexpr std::string_view kNumberMark = "\x7Fnumber ";

/// Tracks whether each character of a JSON text is inside a string literal.
class StringTracker {
 public:
  /// Consumes the next character. The quotes count as inside.
  bool is_outside(char character) {
    const bool was_inside = inside_;
    if (character == '"' && !escaped_) inside_ = !inside_;
    escaped_ = inside_ && !escaped_ && character == '\\';
    return !was_inside && !inside_;
  }

 private:
  bool inside_ = false;
  bool escaped_ = false;
};

/// The digits of a JSON number whose value is an integer of 16 to 5,000 digits.
std::optional<std::string> large_integer(std::string_view number) {
  static const Regex parts(R"(^(-?)(0|[1-9]\d*)\.?((?<=\.)\d+|(?<!\.))(?:[eE]\+?(-?\d{1,4}))?$)");
  const std::vector<std::string> found = parts.captures(std::string(number));
  if (found.empty()) return std::nullopt;
  std::string digits = found[2] + found[3];
  int64_t zeros = (found[4].empty() ? 0 : std::stoll(found[4])) - std::ssize(found[3]);
  for (; digits.ends_with('0'); digits.pop_back()) ++zeros;
  digits.erase(0, digits.find_first_not_of('0'));
  const int64_t length = std::ssize(digits) + zeros;
  if (digits.empty() || zeros < 0 || length < 16 || length > 5000) return std::nullopt;
  return found[1] + digits + std::string(static_cast<size_t>(zeros), '0');
}

/// `json` with its special numbers as marked strings, or nothing if it has none.
std::optional<std::string> with_marked_numbers(std::string_view json) {
  constexpr std::string_view kWordCharacters = "+-.0123456789EINaefinty";
  std::string marked;
  size_t copied = 0;
  StringTracker strings;
  for (size_t at = 0; at < json.size(); ++at) {
    if (!strings.is_outside(json[at]) || kWordCharacters.find(json[at]) == std::string_view::npos) continue;
    const std::string_view word = json.substr(at, json.find_first_not_of(kWordCharacters, at) - at);
    const bool is_fraction = word.find('.') != std::string_view::npos && !word.ends_with('0');
    const bool may_be_large =
        word.find_first_of("eE", 1) != std::string_view::npos || (word.size() > 15 && !is_fraction);
    if (word == "NaN" || word == "Infinity" || word == "-Infinity" || (may_be_large && large_integer(word))) {
      marked += fmt::format("{}\"{}{}\"", json.substr(copied, at - copied), kNumberMark, word);
      copied = at + word.size();
    }
    at += word.size() - 1;
  }
  return copied == 0 ? std::nullopt : std::optional(marked.append(json.substr(copied)));
}

void restore_numbers(Json& value, bool exact_integers) {
  if (value.is_structured()) {
    for (Json& item : value) restore_numbers(item, exact_integers);
  }
  if (!value.is_string() || !value.get_ref<const std::string&>().starts_with(kNumberMark)) return;
  const std::string number = value.get<std::string>().substr(kNumberMark.size());
  const std::optional<std::string> digits = large_integer(number);
  if (!digits) {
    value = std::strtod(number.c_str(), nullptr);
  } else if (value = try_parse_json(*digits); !value.is_number_integer()) {
    value =
        exact_integers ? Json::binary({digits->begin(), digits->end()}) : Json(std::strtod(number.c_str(), nullptr));
  }
}

std::vector<std::string> keys_in_order(std::string_view object) {
  std::vector<std::string> keys;
  std::ignore = Json::parse(object, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth == 1 && event == Json::parse_event_t::key) keys.push_back(parsed);
    return true;
  });
  return keys;
}

void visit_json_row(std::string_view text, const std::string& file, int line, const JsonRowVisitor& visitor) {
  const std::optional<std::string> marked = with_marked_numbers(text);
  Json row;
  try {
    row = parse_json_object(marked ? *marked : text, Code::invalid_data, file, line);
  } catch (Error& error) {
    error.diagnostics().front().with_help("the file must have one JSON object on each line, or be one array of them");
    throw;
  }
  if (marked) restore_numbers(row, visitor.exact_integers);
  if (visitor.on_keys) visitor.on_keys(keys_in_order(marked ? *marked : text));
  at_line(file, line, [&] { visitor.on_row(row, line); });
}

/// Splits a JSON array into the texts of its items, so that only one of them is in memory at a time.
class ArraySplitter {
 public:
  ArraySplitter(TextStream& stream, const JsonRowVisitor& visitor) : stream_(stream), visitor_(visitor) {}

  void run() {
    while (const std::optional<Line> piece = stream_.next_piece()) {
      line_ = piece->number;
      for (const char character : piece->text) take(character);
      if (piece->has_end) take('\n');
      if (item_.size() > kLongestLine) fail(item_line_, "the row is longer than 16 MiB");
    }
    if (depth_ > 0) fail(item_.empty() ? line_ : item_line_, "the JSON array is never closed");
  }

 private:
  void take(char character) {
    const bool is_syntax = strings_.is_outside(character);
    if (item_.empty() && trimmed({&character, 1}).empty()) return;
    if (depth_ == 0) {  // Concatenated files have several arrays.
      if (character != '[') fail(line_, "there is text after the end of the JSON array");
      depth_ = 1;
      follows_comma_ = false;
    } else if (depth_ == 1 && is_syntax && (character == ',' || character == ']')) {
      end_item(character == ',');
    } else {
      if (item_.empty()) item_line_ = line_;
      item_ += character;
      if (is_syntax && (character == '[' || character == '{')) ++depth_;
      if (is_syntax && (character == ']' || character == '}') && depth_ > 1) --depth_;
    }
  }

  void end_item(bool at_comma) {
    if (item_.empty() && (at_comma || follows_comma_)) fail(line_, "the JSON array has an extra comma");
    if (!item_.empty()) visit_json_row(std::exchange(item_, {}), stream_.name(), item_line_, visitor_);
    follows_comma_ = at_comma;
    if (!at_comma) depth_ = 0;
  }

  [[noreturn]] void fail(int line, const char* message) const {
    throw Error(Diagnostic(Code::invalid_data, message).in(stream_.name(), line));
  }

  TextStream& stream_;
  const JsonRowVisitor& visitor_;
  StringTracker strings_;
  std::string item_;
  int item_line_ = 0;
  int line_ = 0;
  size_t depth_ = 0;
  bool follows_comma_ = false;
};

/// The first `count` characters that are not white space.
std::string first_characters(TextStream& stream, size_t count) {
  std::string found;
  for (size_t ahead = 0; found.size() < count && stream.peek(ahead) != nullptr; ++ahead) {
    for (std::string_view rest = trimmed(stream.peek(ahead)->text); !rest.empty() && found.size() < count;
         rest = trimmed(rest.substr(1))) {
      found += rest.front();
    }
  }
  return found;
}

}  // namespace

bool looks_like_json(TextStream& stream) {
  const std::string start = first_characters(stream, 1);
  if (start == "{") return first_characters(stream, 2) == "{\"";
  return start == "[" && (first_characters(stream, 3) == "[{\"" || first_characters(stream, 3) == "[]");
}

void read_json_rows(TextStream& stream, const JsonRowVisitor& visitor) {
  if (first_characters(stream, 1) == "[") {
    ArraySplitter(stream, visitor).run();
    return;
  }
  stream.for_each_line([&](std::string_view text, int line) {
    trimmed(text).empty() ? visitor.on_empty_line(line) : visit_json_row(text, stream.name(), line, visitor);
  });
}

std::optional<std::string> integer_text(const Json& value) {
  if (value.is_binary()) return std::string(value.get_binary().begin(), value.get_binary().end());
  if (value.is_number_integer()) return to_text(value);
  const double number = value.is_number_float() ? value.get<double>() : NAN;
  if (!std::isfinite(number) || std::trunc(number) != number) return std::nullopt;
  return number == 0 ? "0" : fmt::format("{:.0f}", number);
}

}  // namespace trainer
