#include "trainer/data/readers/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "trainer/base/escaping.h"
#include "trainer/base/wording.h"
#include "trainer/data/readers/stream_reader.h"
#include "trainer/data/readers/table.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

/// For a message: a scalar as the file has it, and otherwise its type.
std::string shown_value(const Json& value) {
  if (const auto digits = integer_text(value)) return *digits;
  if (value.is_number() && !std::isfinite(value.get<double>())) {
    return std::isnan(value.get<double>()) ? "NaN" : "infinite";
  }
  return value.is_structured() ? value.type_name() : to_text(value);
}

}  // namespace

Diagnostic diagnose_missing_key(const RecordKey& key, const std::vector<std::string>& present, std::string_view noun) {
  Diagnostic diagnostic(Code::invalid_data, fmt::format("there is no {} `{}`", noun, join(key.names, "` or `")));
  const std::string instead = escaped(nearest(key.names.front(), present).value_or("..."));
  diagnostic.with_note("found: " + quote_all(present, 8));
  if (key.option.empty()) return diagnostic;
  return diagnostic.with_help(fmt::format("name the {} in the reader: `{}: '{}'`", noun, key.option, instead));
}

std::string checked_value(const RecordKey& key, std::string value) {
  if (!key.is_label) return value;
  std::string label = trimmed_label(value);
  if (label.empty() && !key.is_list) throw Error(Code::invalid_data, fmt::format("`{}` is empty", key.names.front()));
  return label;
}

std::string trimmed_label(std::string_view label) {
  std::u32string characters = unicode::decode(label);
  while (!characters.empty() && unicode::is_space(characters.back())) characters.pop_back();
  characters.erase(characters.begin(), std::ranges::find_if_not(characters, unicode::is_space));
  return unicode::encode(characters);
}

bool looks_like_json_lines(const TextFile& file) {
  TextStream stream(file);
  return looks_like_json(stream);
}

void for_each_json_line(const TextFile& file, const std::function<void(const Json&, int)>& visit) {
  TextStream stream(file);
  read_json_rows(stream, {.on_row = visit, .exact_integers = false});
}

void for_each_json_line(const TextFile& file, Reading& reading, const std::function<void(const Json&, int)>& visit) {
  TextStream stream(file);
  for_each_json_row(stream, reading, visit, /*exact_integers=*/false);
}

void for_each_json_row(TextStream& stream, Reading& reading, const std::function<void(const Json&, int)>& visit,
                       bool exact_integers) {
  JsonRowVisitor visitor{visit, [&](int line) { reading.skip_empty_line(line); }, exact_integers};
  std::vector<std::string> keys;
  if (reading.wants_input()) {
    visitor.on_keys = [&](std::vector<std::string> found) { keys = std::move(found); };
    visitor.on_row = [&](const Json& row, int line) {
      InputRow input;
      for (const std::string& key : keys) {
        const Json& value = row.at(key);
        input.emplace_back(key, value.is_binary() ? Json(integer_text(value).value()) : value);
      }
      reading.set_input(std::move(input));
      visit(row, line);
    };
  }
  read_json_rows(stream, visitor);
}

std::string json_value(const Json& row, const RecordKey& key) {
  const auto name =
      std::ranges::find_if(key.names, [&](const std::string& candidate) { return row.contains(candidate); });
  if (name == key.names.end()) {
    std::vector<std::string> present;
    for (const auto& [other, value] : row.items()) present.push_back(other);
    throw Error(diagnose_missing_key(key, present, "key"));
  }
  const Json& value = row.at(*name);
  if (value.is_string()) return checked_value(key, value.get<std::string>());
  if (key.is_list && (value.is_array() || value.is_null())) return value.is_null() ? "" : to_text(value);
  if (key.is_label && value.is_boolean()) return value == true ? "True" : "False";  // As Python spells them.
  if (const auto digits = key.is_label ? integer_text(value) : std::nullopt) return *digits;
  // Stored vocabularies have the spelling of `std::format`, which differs from {fmt}'s for numbers such as 1e-04.
  if (key.is_label && value.is_number() && std::isfinite(value.get<double>())) {
    return std::format("{}", value.get<double>());
  }
  throw Error(Code::invalid_data, fmt::format("`{}` must be a string, but is {}", *name, shown_value(value)));
}

std::vector<std::string> json_values(const Json& row, const std::vector<RecordKey>& keys) {
  std::vector<std::string> values;
  for (const RecordKey& key : keys) values.push_back(json_value(row, key));
  return values;
}

std::vector<std::string> json_strings(const Json& row, const std::string& name) {
  const Json list = row.value(name, Json());
  if (list.is_array() && std::ranges::all_of(list, &Json::is_string)) return list;
  throw Error(Code::invalid_data, fmt::format("`{}` must be a list of strings", name));
}

void read_json_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink) {
  TextStream stream(file);
  read_json_rows(stream, {[&](const Json& row, int line) { sink(json_values(row, keys), line); }});
}

int32_t label_number(std::string_view label, int32_t largest) {
  double number = -1;
  const auto [end, failure] = std::from_chars(label.begin(), label.end(), number);
  if (end == label.end() && number >= 0 && number <= largest && number == std::trunc(number)) {
    return static_cast<int32_t>(number);
  }
  throw Error(Code::invalid_data, fmt::format("the label `{}` is not a whole number from 0 to {}", label, largest));
}

void read_csv_records(const TextFile& file, const std::vector<RecordKey>& keys, std::optional<char> delimiter,
                      std::optional<bool> quoting, Reading& reading, const RecordSink& sink) {
  TextStream stream(file);
  read_table(stream, keys, {delimiter, quoting}, reading, sink);
}

}  // namespace trainer
