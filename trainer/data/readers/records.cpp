#include "trainer/data/readers/records.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>

#include "trainer/base/wording.h"
#include "trainer/data/readers/csv.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

constexpr std::string_view kDelimiters = ",\t;|";
/// Spreadsheets put titles and `sep=;` above the header.
constexpr int kLastHeaderLine = 10;

Diagnostic missing_key(const RecordKey& key, const std::vector<std::string>& present, std::string_view noun) {
  Diagnostic diagnostic(Code::invalid_data, fmt::format("there is no {} `{}`", noun, join(key.names, "` or `")));
  const std::string instead = nearest(key.names.front(), present).value_or("...");
  diagnostic.with_note("found: " + quote_all(present, 8));
  if (key.option.empty()) return diagnostic;
  return diagnostic.with_help(fmt::format("name the {} in the reader: `{}: '{}'`", noun, key.option, instead));
}

std::string checked_value(const RecordKey& key, std::string value) {
  if (!key.is_label) return value;
  std::string label = trimmed_label(value);
  if (label.empty()) throw Error(Code::invalid_data, fmt::format("`{}` is empty", key.names.front()));
  return label;
}

/// The columns that have a key's name: exactly, or else apart from case.
std::vector<size_t> columns_named(const std::vector<std::string>& header, const RecordKey& key) {
  std::vector<size_t> columns;
  for (const bool exact : {true, false}) {
    for (const std::string& name : key.names) {
      for (size_t i = 0; i < header.size(); ++i) {
        const std::string_view cell = trimmed(header[i]);
        if (exact ? cell == name : unicode::lower(cell) == unicode::lower(name)) columns.push_back(i);
      }
      if (!columns.empty()) return columns;
    }
  }
  return columns;
}

struct Header {
  std::vector<std::string> cells;
  char delimiter = ',';
  int line = 1;
  ptrdiff_t keys_found = -1;
};

std::vector<std::string> header_cells(std::string_view line, char delimiter) {
  try {
    std::vector<CsvRow> rows = parse_csv({"", std::string(line)}, {delimiter, true});
    return rows.empty() ? std::vector<std::string>() : std::move(rows.front().cells);
  } catch (const Error&) {
    return split(line, delimiter);
  }
}

/// The earliest line with the most keys, under the delimiter that splits it into the most cells.
Header find_header(const TextFile& file, const std::vector<RecordKey>& keys, std::string_view delimiters) {
  Header best;
  file.for_each_line([&](std::string_view line, int number) {
    if (number > kLastHeaderLine && best.keys_found >= 0) return;
    for (const char delimiter : delimiters) {
      Header header{header_cells(line, delimiter), delimiter, number};
      header.keys_found =
          std::ranges::count_if(keys, [&](const RecordKey& key) { return !columns_named(header.cells, key).empty(); });
      const bool has_more_cells =
          number == best.line && header.keys_found == best.keys_found && header.cells.size() > best.cells.size();
      if (!header.cells.empty() && (header.keys_found > best.keys_found || has_more_cells)) best = std::move(header);
    }
  });
  return best;
}

size_t column_of(const RecordKey& key, const Header& header, const std::string& file) {
  const std::vector<size_t> columns = columns_named(header.cells, key);
  if (columns.empty()) throw Error(missing_key(key, header.cells, "column").in(file, header.line));
  if (columns.size() == 1) return columns.front();
  throw Error(Diagnostic(Code::invalid_data,
                         fmt::format("{} columns are named `{}`", columns.size(), header.cells[columns.front()]))
                  .in(file, header.line));
}

/// Empty cells beyond the header's last name are padding. Any other difference shifts values between columns.
void check_cell_count(const CsvRow& row, const Header& header, const std::string& file) {
  const auto filled = [](const std::vector<std::string>& cells) {
    size_t count = cells.size();
    while (count > 0 && trimmed(cells[count - 1]).empty()) --count;
    return count;
  };
  if (row.cells.size() == header.cells.size()) return;
  if (row.cells.size() >= filled(header.cells) && filled(row.cells) <= filled(header.cells)) return;
  throw Error(
      Diagnostic(Code::invalid_data, fmt::format("the row has {}, and the header has {}",
                                                 counted(std::ssize(row.cells), "cell"), header.cells.size()))
          .in(file, row.line)
          .with_help("a cell that holds the delimiter or a line break needs quotes; `quoting: true` enforces them"));
}

/// The file with the lines above the header left empty, so that a quote in them cannot open a cell.
TextFile from_line(const TextFile& file, int line) {
  size_t start = 0;
  for (int i = 1; i < line; ++i) start = file.text.find('\n', start) + 1;
  return {file.name, std::string(static_cast<size_t>(line - 1), '\n') + file.text.substr(start)};
}

/// Reports the rows above the header as skipped. They are usually a title, but are data in a shuffled file.
void skip_rows_above(const Header& header, const TextFile& file, Reading& reading) {
  file.for_each_line([&](std::string_view line, int number) {
    if (number < header.line && !header_cells(line, header.delimiter).empty()) reading.skip(number, "above the header");
  });
}

}  // namespace

std::string trimmed_label(std::string_view label) {
  std::u32string characters = unicode::decode(label);
  while (!characters.empty() && unicode::is_space(characters.back())) characters.pop_back();
  characters.erase(characters.begin(), std::ranges::find_if_not(characters, unicode::is_space));
  return unicode::encode(characters);
}

bool looks_like_json_lines(const TextFile& file) {
  const std::string_view text = trimmed(file.text);
  return text.starts_with('{') && trimmed(text.substr(1)).starts_with('"');
}

void for_each_json_line(const TextFile& file, const std::function<void(const Json&, int)>& visit) {
  file.for_each_line([&](std::string_view line, int number) {
    if (trimmed(line).empty()) return;
    Json row;
    try {
      row = parse_json_object(line, Code::invalid_data, file.name, number);
    } catch (Error& error) {
      error.diagnostics().front().with_help("the file must have one complete JSON object on each line");
      throw;
    }
    at_line(file.name, number, [&] { visit(row, number); });
  });
}

std::string json_value(const Json& row, const RecordKey& key) {
  const auto name =
      std::ranges::find_if(key.names, [&](const std::string& candidate) { return row.contains(candidate); });
  if (name == key.names.end()) {
    std::vector<std::string> present;
    for (const auto& [other, value] : row.items()) present.push_back(other);
    throw Error(missing_key(key, present, "key"));
  }
  const Json& value = row.at(*name);
  if (value.is_string()) return checked_value(key, value.get<std::string>());
  if (key.is_label && value.is_boolean()) return value == true ? "True" : "False";  // As Python spells them.
  if (key.is_label && value.is_number()) {
    // 1.0 is 1. Vocabularies hold this spelling, which for 1e+05 is not that of {fmt}.
    return value.is_number_float() ? std::format("{}", value.get<double>()) : to_text(value);
  }
  throw Error(Code::invalid_data, fmt::format("`{}` must be a string, but is {}", *name,
                                              value.is_structured() ? value.type_name() : to_text(value)));
}

std::vector<std::string> json_strings(const Json& row, const std::string& name) {
  const Json list = row.value(name, Json());
  if (list.is_array() && std::ranges::all_of(list, &Json::is_string)) return list;
  throw Error(Code::invalid_data, fmt::format("`{}` must be a list of strings", name));
}

void read_json_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink) {
  for_each_json_line(file, [&](const Json& row, int line) {
    std::vector<std::string> values;
    for (const RecordKey& key : keys) values.push_back(json_value(row, key));
    sink(values, line);
  });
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
  const Header header = find_header(file, keys, delimiter ? std::string(1, *delimiter) : kDelimiters);
  if (header.cells.empty()) return;
  std::vector<size_t> columns;
  for (const RecordKey& key : keys) columns.push_back(column_of(key, header, file.name));
  skip_rows_above(header, file, reading);

  // A file of one column has no delimiter, so it is read as TSV.
  const CsvDialect dialect{header.cells.size() == 1 && !delimiter ? '\t' : header.delimiter, quoting};
  for (const CsvRow& row : parse_csv(from_line(file, header.line), dialect)) {
    // Concatenated files repeat their header.
    if (row.line == header.line || (header.cells.size() > 1 && row.cells == header.cells)) continue;
    check_cell_count(row, header, file.name);
    std::vector<std::string> values;
    at_line(file.name, row.line, [&] {
      for (size_t i = 0; i < keys.size(); ++i) values.push_back(checked_value(keys[i], row.cells[columns[i]]));
    });
    sink(values, row.line);
  }
}

}  // namespace trainer
