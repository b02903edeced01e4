// Finds a table's header, delimiter and columns.

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/data/readers/table.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

/// A line that may be the header, under one delimiter.
struct HeaderCandidate {
  CsvRow row;
  char delimiter = ',';
  size_t lines_above = 0;
  ptrdiff_t names_found = -1;
  bool has_phrase = false;  ///< Whether a cell other than the known names has several words, or ends a sentence.
  bool is_spaced = false;   ///< Whether a space follows each delimiter, as it does in prose.

  [[nodiscard]] bool is_sentence() const { return names_found == 1 && has_phrase && is_spaced; }
  [[nodiscard]] auto score() const { return std::pair(names_found, !is_sentence()); }
};

class LayoutFinder {
 public:
  LayoutFinder(TextStream& stream, const std::vector<RecordKey>& keys, const TableOptions& options, Reading& reading)
      : stream_(stream),
        keys_(keys),
        options_(options),
        reading_(reading),
        delimiters_(options.delimiter ? std::string(1, *options.delimiter) : ",\t;|") {}

  TableLayout find() {
    const Line* first = stream_.peek();
    const std::optional<Line> skipped =
        options_.skip_lines > 0 && first != nullptr ? std::optional(*first) : std::nullopt;
    skip_preamble(stream_, options_.skip_lines);
    TableLayout layout = options_.header == false ? without_header() : with_header();
    if (layout.first_row.cells.empty()) return layout;
    // `skip_lines` was set for the training file, whose title the input of a prediction may not have.
    if (skipped && reading_.predicting() && !layout.has_header &&
        parse_csv_line(*skipped, layout.delimiter).row.filled() >= layout.first_row.filled()) {
      reading_.skip(skipped->number,
                    "for `skip_lines`, although it may be data; `-o dataset_reader.skip_lines=0` keeps it");
    }
    for (size_t key = 0; key < keys_.size(); ++key) layout.columns.push_back(column_of(key, layout));
    return layout;
  }

 private:
  /// A title may have any quotes, so a row with broken ones is read literally.
  [[nodiscard]] ParsedRow lenient_row(size_t ahead, char delimiter) const {
    ParsedRow parsed = peek_csv_row(stream_, ahead, delimiter, options_.quoting.value_or(true));
    return parsed.mistake == nullptr ? std::move(parsed) : peek_csv_row(stream_, ahead, delimiter, false);
  }

  [[nodiscard]] HeaderCandidate candidate_at(size_t ahead, char delimiter) const {
    static const Regex phrase(R"(\S\s+\S|\w[.!?]\s*$)");
    HeaderCandidate candidate{lenient_row(ahead, delimiter).row, delimiter, ahead, 0};
    std::vector<std::string> others = candidate.row.cells;
    const auto count = [&](const RecordKey& key) {
      const std::vector<size_t> columns = columns_named(candidate.row, key);
      candidate.names_found += columns.empty() ? 0 : 1;
      for (const size_t column : columns) others[column].clear();
    };
    std::ranges::for_each(keys_, count);
    if (options_.other_key) count(*options_.other_key);
    candidate.has_phrase = std::ranges::any_of(others, [](const std::string& cell) { return phrase.matches(cell); });
    candidate.is_spaced = std::all_of(candidate.row.cells.begin() + 1, candidate.row.cells.end(),
                                      [](const std::string& cell) { return cell.empty() || cell.front() == ' '; });
    return candidate;
  }

  /// The earliest line with the most names, under the delimiter that splits it into the most cells.
  [[nodiscard]] HeaderCandidate best_header() const {
    constexpr size_t kLastHeaderLine = 10;  // Spreadsheets put titles above the header.
    HeaderCandidate best;
    for (size_t ahead = 0;; ++ahead) {
      const bool is_settled = options_.header == true || ahead >= kLastHeaderLine ||
                              (best.names_found >= std::ssize(keys_) && !best.is_sentence());
      if ((best.names_found >= 0 && is_settled) || stream_.peek(ahead) == nullptr) return best;
      if (trimmed(stream_.peek(ahead)->text).find_first_not_of(delimiters_) == std::string_view::npos) continue;
      for (const char delimiter : delimiters_) {
        HeaderCandidate next = candidate_at(ahead, delimiter);
        const bool has_more_cells =
            ahead == best.lines_above && next.score() == best.score() && next.row.cells.size() > best.row.cells.size();
        if (next.row.filled() > 0 && (next.score() > best.score() || has_more_cells)) best = std::move(next);
      }
    }
  }

  TableLayout with_header() {
    const HeaderCandidate header = best_header();
    if (!options_.header && header.is_sentence()) {
      refuse(header.row.line, "the file has no header: this line has a column's name, but reads as a sentence",
             "give the reader `header: false`, or `header: true` if the first line is a header", "add a header");
    }
    for (size_t i = 0; i < header.lines_above; ++i) skip_line_above(header);
    const bool has_one_column = header.row.cells.size() == 1 && !options_.delimiter;
    return {has_one_column ? kNoDelimiter : header.delimiter, header.row};
  }

  /// A line above the header is usually a title. But it is data if the header was sorted in among the rows, or if the
  /// supposed header is itself a row.
  void skip_line_above(const HeaderCandidate& header) {
    const Line line = stream_.next().value();
    const ParsedRow parsed = parse_csv_line(line, header.delimiter);
    if (parsed.row.filled() == 0) return;
    const bool may_be_data = header.row.cells.size() == 1 || parsed.row.filled() == header.row.filled() ||
                             (header.names_found == 1 && header.has_phrase);
    if (reading_.predicting() && header.names_found > 0 && may_be_data) {
      refuse(line.number,
             fmt::format("this line may be a title above a header in line {}, or a row of a file that has no header",
                         header.row.line),
             fmt::format("give the reader `skip_lines: {}` for the first, or `header: false` for the second",
                         header.row.line - 1),
             "make the header the first line");
    }
    reading_.skip(line.number, "above the header");
  }

  /// The first rows that are not blank.
  [[nodiscard]] std::vector<CsvRow> first_rows(char delimiter) const {
    const size_t most = stream_.is_live() ? 1 : 20;
    std::vector<CsvRow> rows;
    for (size_t ahead = 0; rows.size() < most && stream_.peek(ahead) != nullptr;) {
      ParsedRow parsed = lenient_row(ahead, delimiter);
      ahead += parsed.lines;
      if (parsed.row.filled() > 0) rows.push_back(std::move(parsed.row));
    }
    return rows;
  }

  /// The delimiter that gives all of the first rows the same number of cells. It is an error if several do.
  [[nodiscard]] char delimiter_of_rows() const {
    std::vector<std::string> even;
    char uneven = kNoDelimiter;
    for (const char delimiter : delimiters_) {
      const std::vector<CsvRow> rows = first_rows(delimiter);
      const auto width = [](const CsvRow& row) { return row.cells.size(); };
      if (2 * std::ranges::count(rows, 1U, width) >= std::ssize(rows)) continue;
      if (std::ranges::count(rows, width(rows.front()), width) == std::ssize(rows)) even.push_back({delimiter});
      if (uneven == kNoDelimiter) uneven = delimiter;
    }
    const bool takes_whole_lines = keys_.size() == 1 && !number_of(0);
    if (takes_whole_lines && !even.empty()) {
      reading_.fail(stream_.peek()->number, fmt::format("{} may separate columns, or be text", quote_all(even)),
                    "give the reader `text_column` for the first, or `delimiter: '\\t'` for the second");
    }
    if (even.size() > 1) {
      reading_.fail(stream_.peek()->number, fmt::format("each of {} may separate the columns", quote_all(even)),
                    "give the reader a `delimiter`");
    }
    if (takes_whole_lines) return kNoDelimiter;
    return even.empty() ? uneven : even.front().front();  // An uneven row is then reported at its own line.
  }

  [[nodiscard]] TableLayout without_header() const {
    const char delimiter = options_.delimiter ? *options_.delimiter : delimiter_of_rows();
    const std::vector<CsvRow> rows = first_rows(delimiter);
    if (rows.size() > 1 && rows[0].filled() < rows[1].filled() && options_.skip_lines == 0) {
      reading_.doubt(rows[0].line, "that may be a title, which `skip_lines` would skip");
    }
    if (!rows.empty()) return {delimiter, rows.front(), false};
    return {delimiter, stream_.peek() == nullptr ? CsvRow() : lenient_row(0, delimiter).row, false};
  }

  [[nodiscard]] std::optional<int64_t> number_of(size_t key) const {
    return key < options_.numbers.size() ? options_.numbers[key] : std::nullopt;
  }

  [[nodiscard]] size_t column_of(size_t key, const TableLayout& layout) const {
    const auto& [cells, line] = layout.first_row;
    const std::optional<int64_t> number = number_of(key);
    if (!number && layout.has_header) return named_column(keys_[key], layout.first_row);
    if (cells.size() == 1 && keys_.size() == 1) return 0;  // A prediction's input that has only the texts.
    if (!number) {
      reading_.fail(line, "a table without a header needs the numbers of its columns",
                    "give the reader `text_column` and `label_column`, which count from 0");
    }
    const int64_t column = *number < 0 ? *number + std::ssize(cells) : *number;
    if (column < 0 || column >= std::ssize(cells)) {
      reading_.fail(
          line, fmt::format("the row has {}, so there is no column {}", counted(std::ssize(cells), "cell"), *number),
          "columns count from 0; `delimiter` says what separates them, and `skip_lines` skips a title");
    }
    if (std::ranges::count(layout.columns, static_cast<size_t>(column)) > 0) {
      reading_.fail(line, fmt::format("column {} is named twice in the reader", column));
    }
    return static_cast<size_t>(column);
  }

  [[nodiscard]] size_t named_column(const RecordKey& key, const CsvRow& header) const {
    const std::vector<size_t> columns = columns_named(header, key);
    if (columns.size() == 1) return columns.front();
    if (!columns.empty()) {
      reading_.fail(header.line, fmt::format("{} columns are named `{}`", columns.size(), header.cells[columns[0]]));
    }
    Diagnostic missing = diagnose_missing_key(key, header.cells, "column").in(stream_.name(), header.line);
    if (options_.are_configurable) missing.help += "; if the file has no header, give it `header: false`";
    throw Error(missing);
  }

  [[noreturn]] void refuse(int line, const std::string& message, const std::string& with_options,
                           const std::string& otherwise) const {
    reading_.fail(line, message, options_.are_configurable ? with_options : otherwise);
  }

  TextStream& stream_;
  const std::vector<RecordKey>& keys_;
  const TableOptions& options_;
  Reading& reading_;
  std::string delimiters_;
};

}  // namespace

std::vector<size_t> columns_named(const CsvRow& header, const RecordKey& key) {
  std::vector<size_t> columns;
  for (const bool exact : {true, false}) {
    for (const std::string& name : key.names) {
      for (size_t i = 0; i < header.cells.size(); ++i) {
        const std::string_view cell = trimmed(header.cells[i]);
        if (exact ? cell == name : unicode::lower(cell) == unicode::lower(name)) columns.push_back(i);
      }
      if (!columns.empty()) return columns;
    }
  }
  return columns;
}

TableLayout find_table_layout(TextStream& stream, const std::vector<RecordKey>& keys, const TableOptions& options,
                              Reading& reading) {
  return LayoutFinder(stream, keys, options, reading).find();
}

}  // namespace trainer
