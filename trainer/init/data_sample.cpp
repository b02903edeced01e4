#include "trainer/init/data_sample.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "trainer/base/wording.h"
#include "trainer/data/random.h"
#include "trainer/data/readers/entity_spans.h"
#include "trainer/data/readers/table.h"
#include "trainer/data/readers/target_values.h"
#include "trainer/io/json_rows.h"
#include "trainer/io/location.h"

namespace trainer {
namespace {

constexpr size_t kFirstLines = 100;

/// Reservoir sampling. The first rows would not be representative, since files are often sorted by class.
template <class Row>
class Reservoir {
 public:
  void offer(Row row) {
    constexpr size_t kMostRows = 100'000;
    const size_t place = ++seen_ <= kMostRows ? rows.size() : random_.next() % seen_;
    if (place < kMostRows) (place == rows.size() ? rows.emplace_back() : rows[place]) = std::move(row);
  }

  std::vector<Row> rows;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  size_t seen_ = 0;
  Random random_{0};
};

/// Whether at least 80% of the first lines end with a span tag, and not all of those tags are `O`.
bool has_lines_of_tags(TextStream& stream) {
  static const Regex tagged(R"([\s,;]"?(O|[BILU]-[^\s,;]+)[\s,;]*$)");
  size_t lines = 0;
  size_t tags = 0;
  bool has_span = false;
  for (size_t ahead = 0; ahead < 10 * kFirstLines && stream.peek(ahead) != nullptr; ++ahead) {
    const std::string& text = stream.peek(ahead)->text;
    if (text.find_first_not_of(" \t,;") == std::string::npos || text.starts_with("# ")) continue;
    const std::vector<std::string> tag = tagged.captures(text);
    ++lines;
    tags += tag.empty() ? 0 : 1;
    has_span = has_span || (!tag.empty() && tag[1] != "O");
  }
  return has_span && 10 * tags >= 8 * lines;
}

bool is_conll(TextStream& stream, const InitOptions& options) {
  static const Regex name(R"((?i)\.(conll\w*|iob2?|bio)(\.\w+)?$)");
  static const Regex list_in_cell(R"("\[.*\]")");
  if (options.task == "tagging") return stream.peek(1) == nullptr || !list_in_cell.matches(stream.peek(1)->text);
  if (options.task || options.header) return false;
  const bool has_names =
      !std::ranges::all_of(options.texts, is_column_number) || !std::ranges::all_of(options.labels, is_column_number);
  return name.matches(stream.name()) || (!has_names && has_lines_of_tags(stream));
}

void sample_json(TextStream& stream, DataSample& sample) {
  std::vector<std::string> names;
  std::vector<std::string> keys;
  Reservoir<Json> kept;
  const auto take = [&](const Json& exported, int /*line*/) {
    const Json row = flattened_annotation(exported);
    if (row.is_null()) return;
    for (const auto& [key, value] : row.items()) keys.push_back(key);
    for (const std::string& key : keys) {
      if (row.contains(key) && std::ranges::count(names, key) == 0) names.push_back(key);
    }
    kept.offer(row);
  };
  read_json_rows(stream, {.on_row = take, .on_keys = [&](std::vector<std::string> found) { keys = std::move(found); }});
  for (const std::string& name : names) {
    SampleColumn& column = sample.columns.emplace_back(name, sample.columns.size());
    for (const Json& row : kept.rows) column.values.push_back(row.value(name, Json()));
  }
}

/// The delimiter that gives most of the first rows the same number of cells, and that number. Tabs win a tie, since
/// they are rarer in text than commas.
std::pair<char, size_t> sniff_delimiter(TextStream& stream) {
  std::pair<char, size_t> best = {kNoDelimiter, 1};
  double best_share = 0.5;
  for (const char delimiter : {'\t', ',', ';', '|'}) {
    std::map<size_t, double> rows_by_width;
    double rows = 0;
    for (size_t ahead = 0; ahead < kFirstLines && stream.peek(ahead) != nullptr;) {
      ParsedRow parsed = peek_csv_row(stream, ahead, delimiter);
      if (parsed.mistake != nullptr) parsed = peek_csv_row(stream, ahead, delimiter, /*quoting=*/false);
      ahead += parsed.lines;
      if (parsed.row.filled() == 0) continue;
      ++rows_by_width[parsed.row.cells.size()];
      ++rows;
    }
    for (const auto& [width, count] : rows_by_width) {
      if (width == 1 || count / rows <= best_share) continue;
      best = {delimiter, width};
      best_share = count / rows;
    }
  }
  return best;
}

/// A column's name is short, is not a number, and does not occur among the column's values.
bool looks_like_header(const CsvRow& first, const std::vector<CsvRow>& rows) {
  static const Regex sentence(R"(^\s*(\S+\s+){5}\S|\w[.!]\s*$)");
  for (size_t column = 0; column < first.filled(); ++column) {
    const std::string& cell = first.cells[column];
    const auto repeats = [&](const CsvRow& row) {
      return row.cells != first.cells && column < row.cells.size() && row.cells[column] == cell;
    };
    if (sentence.matches(cell) || parse_number(cell) || decimal_mark_of(cell) ||
        (!cell.empty() && std::ranges::any_of(rows, repeats))) {
      return false;
    }
  }
  return true;
}

/// The index of the first line that has all of `names`, or else of the first that is not a title.
size_t lines_above_table(TextStream& stream, char delimiter, const std::vector<std::string>& names) {
  constexpr size_t kLastHeaderLine = 10;
  std::optional<size_t> first_full;
  for (size_t ahead = 0; ahead < kLastHeaderLine && stream.peek(ahead) != nullptr; ++ahead) {
    const CsvRow row = parse_csv_line(*stream.peek(ahead), delimiter, stream.peek(ahead)->text.starts_with('"')).row;
    const auto is_there = [&](const std::string& name) { return !columns_named(row, {{name}}).empty(); };
    if (!names.empty() && std::ranges::all_of(names, is_there)) return ahead;
    const bool opens_multiline_cell = parse_csv_line(*stream.peek(ahead), delimiter).mistake != nullptr;
    if (!first_full && (row.filled() > 1 || opens_multiline_cell)) first_full = ahead;
  }
  return first_full.value_or(0);
}

void sample_table(TextStream& stream, const InitOptions& options, DataSample& sample) {
  std::vector<std::string> names = options.texts;
  names.insert(names.end(), options.labels.begin(), options.labels.end());
  std::erase_if(names, is_column_number);
  skip_preamble(stream, 0);
  const auto [delimiter, width] = sniff_delimiter(stream);
  if (const size_t above = lines_above_table(stream, delimiter, names); above > 0) {
    sample.skip_lines = stream.peek(above)->number - 1;
    skip_preamble(stream, static_cast<int64_t>(above));
  }

  CsvReader reader(stream, delimiter, std::nullopt, [](int /*line*/) {});
  const std::optional<CsvRow> first = reader.next();
  if (!first) return;
  Reservoir<CsvRow> kept;
  while (std::optional<CsvRow> row = reader.next()) {
    if (row->filled() > 0) kept.offer(std::move(*row));
  }
  sample.has_header = options.header.value_or(!names.empty() || looks_like_header(*first, kept.rows));
  if (sample.has_header) {
    std::erase_if(kept.rows, [&](const CsvRow& row) { return row.cells == first->cells; });
  } else {
    kept.rows.push_back(*first);
  }
  for (size_t number = 0; number < (sample.has_header ? first->cells.size() : width); ++number) {
    const std::string name(sample.has_header ? trimmed(first->cells[number]) : "");
    SampleColumn& column = sample.columns.emplace_back(name.empty() ? std::to_string(number) : name, number);
    for (const CsvRow& row : kept.rows) column.values.emplace_back(number < row.cells.size() ? row.cells[number] : "");
  }
}

}  // namespace

bool is_column_number(const std::string& flag) {
  static const Regex digits(R"(^-?[0-9]{1,6}$)");
  return digits.matches(flag);
}

std::vector<std::string> SampleColumn::cells() const {
  std::vector<std::string> texts;
  for (const Json& value : values) {
    std::string text =
        value.is_string() ? trimmed_label(value.get<std::string>()) : integer_text(value).value_or(to_text(value));
    if (!value.is_null() && !text.empty()) texts.push_back(std::move(text));
  }
  return texts;
}

std::vector<std::string> column_names(const std::vector<const SampleColumn*>& columns) {
  std::vector<std::string> names;
  for (const SampleColumn* column : columns) names.push_back(column->name);
  return names;
}

const SampleColumn& DataSample::column(const std::string& wanted, std::string_view flag) const {
  CsvRow header;
  for (const SampleColumn& one : columns) header.cells.push_back(one.name);
  const std::vector<size_t> named = columns_named(header, {{wanted}});
  if (named.size() == 1) return columns[named.front()];
  if (!named.empty()) {
    throw Error(
        ambiguity(fmt::format("{} columns are named `{}`", named.size(), wanted), "rename the column that you mean"));
  }
  if (is_column_number(wanted)) {
    const int64_t number = std::stoll(wanted) + (wanted.starts_with('-') ? std::ssize(columns) : 0);
    if (number >= 0 && number < std::ssize(columns)) return columns[static_cast<size_t>(number)];
  }
  const std::optional<std::string> near = nearest(wanted, header.cells);
  throw Error(ambiguity(fmt::format("there is no column `{}` for `{}`", wanted, flag),
                        near && !is_column_number(wanted) ? fmt::format("did you mean `{}`?", *near)
                                                          : "give a column's name, or its number from 0"));
}

Diagnostic DataSample::ambiguity(const std::string& message, const std::string& help) const {
  std::vector<std::string> names;
  for (const SampleColumn& one : columns) names.push_back(one.name);
  return Diagnostic(Code::invalid_data, message)
      .in(file)
      .with_note("the columns are " + quote_all(names))
      .with_help(help);
}

DataSample sample_data(const InitOptions& options, Reporter& reporter) {
  TextStream stream = open_text(options.data, reporter, options.encoding);
  DataSample sample{.file = options.data};
  static const Regex json_name(R"((?i)\.(nd)?jsonl?(\.\w+)?$)");
  if (looks_like_json(stream) || json_name.matches(options.data)) {
    sample.format = DataSample::Format::json;
    sample_json(stream, sample);
  } else if (is_conll(stream, options)) {
    sample.format = DataSample::Format::conll;
  } else {
    sample_table(stream, options, sample);
  }
  if (options.header && sample.format != DataSample::Format::table) {
    throw Error(Diagnostic(Code::conflicting_options, "`--header` and `--no-header` are for tables").in(options.data));
  }
  if (sample.format != DataSample::Format::conll && (sample.columns.empty() || sample.columns.front().values.empty())) {
    throw Error(Diagnostic(Code::invalid_data, "the file has no rows").in(options.data));
  }
  return sample;
}

}  // namespace trainer
