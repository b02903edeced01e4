#include "trainer/data/readers/target_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"
#include "trainer/data/readers/records.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

std::vector<std::string> items_of_list(std::string_view list) {
  std::vector<std::string> items;
  if (const Json parsed = try_parse_json(list); parsed.is_array()) {
    const RecordKey key{.names = {"a label"}, .is_label = true};
    for (const Json& item : parsed) items.push_back(json_value({{key.names.front(), item}}, key));
    return items;
  }
  // NumPy separates the items by spaces alone.
  static const Regex between_commas(R"('[^']*'|"[^"]*"|[^\s,][^,]*)");
  static const Regex between_spaces(R"('[^']*'|"[^"]*"|\d+)");
  static const Regex only_numbers(R"(^[\d\s]*$)");
  list = list.substr(1, list.size() - 2);
  for (const std::string_view item : (only_numbers.matches(list) ? between_spaces : between_commas).find_all(list)) {
    const bool is_quoted = item.size() > 1 && item.front() == item.back() && (item[0] == '\'' || item[0] == '"');
    items.emplace_back(is_quoted ? item.substr(1, item.size() - 2) : item);
  }
  return items;
}

}  // namespace

std::optional<char> decimal_mark_of(std::string_view cell) {
  const bool takes_point = parse_number(cell, '.').has_value();
  if (takes_point == parse_number(cell, ',').has_value()) return std::nullopt;
  return takes_point ? '.' : ',';
}

std::optional<double> parse_number(std::string_view cell, char decimal) {
  // Below, `#` stands for the mark between thousands, and `;` for the decimal mark.
  static const Regex grouped(R"(^[-+]?[1-9][0-9]{0,2}(#[0-9]{3})+(;[0-9]*)?\z)");
  std::u32string characters = unicode::decode(trimmed_label(cell));
  if (characters.find_first_of(U"#;") != std::u32string::npos) return std::nullopt;
  for (char32_t& character : characters) {
    if (character == U'\u2212') character = '-';
    if (character == '.' || character == ',' || unicode::is_space(character)) {
      character = std::cmp_equal(+character, +decimal) ? ';' : '#';
    }
  }
  std::string text = unicode::encode(characters);
  if (grouped.matches(text)) std::erase(text, '#');
  std::ranges::replace(text, ';', '.');
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_number = failure == std::errc() && end == text.data() + text.size() && std::isfinite(number);
  return is_number ? std::optional(number) : std::nullopt;
}

float ScoreParser::parse(std::string_view cell) {
  if (!decimal_) decimal_ = decimal_mark_of(cell);
  const std::optional<double> number = parse_number(cell, decimal_.value_or('.'));
  const bool is_ambiguous = !decimal_ && number && cell.find(',') != std::string_view::npos;
  if (number && !is_ambiguous && std::abs(*number) <= std::numeric_limits<float>::max()) {
    if (!decimal_ && cell.find('.') != std::string_view::npos) decimal_ = '.';
    return static_cast<float>(*number);
  }
  Diagnostic error(Code::invalid_data, fmt::format("`{}` must be a number, but is `{}`", column_, cell));
  if (is_ambiguous || (!number && decimal_mark_of(cell))) {
    error
        .with_note(decimal_ ? fmt::format("the column's decimal mark is `{}`", *decimal_)
                            : "its comma may be a thousands separator or a decimal mark")
        .with_help("give the reader `decimal: '.'` or `decimal: ','`, and use that mark in all rows");
  } else if (number) {
    error.with_note("it is too large for a 32-bit float");
  }
  throw Error(error);
}

std::optional<bool> parse_indicator(std::string_view cell) {
  const std::string word = unicode::lower(trimmed_label(cell));
  const std::optional<double> number = parse_number(word);
  if (number == 1 || word == "true" || word == "yes") return true;
  if (number == 0 || word == "false" || word == "no" || word.empty()) return false;
  return std::nullopt;
}

bool is_written_as_list(std::string_view cell) { return cell.starts_with('[') && cell.ends_with(']'); }

std::vector<std::string> labels_in_cell(std::string_view cell, char delimiter) {
  const std::vector<std::string> items = is_written_as_list(cell) ? items_of_list(cell) : split(cell, delimiter);
  const auto is_bit = [](const std::string& item) { return item == "0" || item == "1"; };
  if (items.size() > 2 && std::ranges::all_of(items, is_bit)) {
    throw Error(Diagnostic(Code::invalid_data, fmt::format("`{}` has a 0 or a 1 for each label", cell))
                    .with_help("list the labels that the row has, or give each its own column, in `label_keys`"));
  }
  std::vector<std::string> labels;
  for (const std::string& item : items) {
    std::string label = trimmed_label(item);
    if (!label.empty() && std::ranges::count(labels, label) == 0) labels.push_back(std::move(label));
  }
  return labels;
}

}  // namespace trainer
