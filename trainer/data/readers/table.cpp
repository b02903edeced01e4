#include "trainer/data/readers/table.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"

namespace trainer {
namespace {

class TableRows {
 public:
  TableRows(const TableLayout& layout, const std::vector<RecordKey>& keys, Reading& reading, const RecordSink& sink)
      : layout_(layout), keys_(keys), reading_(reading), sink_(sink) {}

  void read(TextStream& stream, std::optional<bool> quoting) {
    CsvReader rows(stream, layout_.delimiter, quoting, [this](int line) { on_ambiguous_quote(line); });
    if (layout_.has_header) std::ignore = rows.next();
    for (size_t column = 0; column < width(); ++column) {
      names_.push_back(layout_.has_header ? layout_.first_row.cells[column] : fmt::format("column_{}", column));
    }
    reading_.set_header(names_);
    while (const Line* line = stream.peek()) {
      // In a table of one column, a line of spaces is a cell.
      const bool is_empty_line = line->text.find_first_not_of(width() == 1 ? "" : " ") == std::string::npos;
      const CsvRow row = rows.next().value();
      is_empty_line ? on_empty_line(row.line) : on_row(row, stream.name());
    }
  }

 private:
  [[nodiscard]] size_t width() const { return layout_.first_row.cells.size(); }

  void on_ambiguous_quote(int line) {
    if (reading_.predicting()) {
      reading_.fail(line, "the quote in this line may open a cell of several lines, or be plain text",
                    "give the reader `quoting: true` for the first, or `quoting: false` for the second");
    }
    reading_.doubt(line, "whose quote is read as text, but may open a cell of several lines; set `quoting`");
  }

  /// Spreadsheets write an empty cell of a one-column table as an empty line. It becomes a row only if a row follows.
  void on_empty_line(int line) {
    if (width() == 1 && reading_.predicting()) {
      empty_lines_.push_back(line);
    } else {
      reading_.skip_empty_line(line);
    }
  }

  void on_row(const CsvRow& row, const std::string& file) {
    for (const int line : std::exchange(empty_lines_, {})) emit({{}, line}, std::vector<std::string>(keys_.size()));
    if (row.filled() == 0) {
      reading_.predicting() ? emit(row, std::vector<std::string>(keys_.size())) : reading_.skip_empty_row(row.line);
      return;
    }
    // Concatenated files repeat their header. Prediction keeps such a row, since each row must get an output.
    if (layout_.has_header && width() > 1 && row.cells == layout_.first_row.cells) {
      if (!reading_.predicting()) {
        reading_.skip(row.line, "equal to the header");
        return;
      }
      reading_.doubt(row.line, "equal to the header");
    }
    if (!layout_.has_header && row.line == layout_.first_row.line && !columns_named(row, keys_.front()).empty()) {
      reading_.doubt(row.line, "that looks like a header, because `header` is false");
    }
    check_cell_count(row);
    std::vector<std::string> values;
    at_line(file, row.line, [&] {
      for (const size_t column : layout_.columns) {
        values.push_back(checked_value(keys_[values.size()], column < row.cells.size() ? row.cells[column] : ""));
      }
    });
    emit(row, values);
  }

  void emit(const CsvRow& row, const std::vector<std::string>& values) {
    if (reading_.wants_input()) {
      InputRow input;
      for (size_t i = 0; i < width(); ++i) input.emplace_back(names_[i], i < row.cells.size() ? row.cells[i] : "");
      reading_.set_input(std::move(input));
    }
    sink_(values, row.line);
  }

  /// Empty cells beyond the header's last name are padding. Any other difference shifts values between columns.
  void check_cell_count(const CsvRow& row) const {
    const size_t named = layout_.first_row.filled();
    if (row.cells.size() == width() || (row.cells.size() >= named && row.filled() <= named)) return;
    reading_.fail(row.line,
                  fmt::format("the row has {}, and the {} has {}", counted(std::ssize(row.cells), "cell"),
                              layout_.has_header ? "header" : "first row", width()),
                  "a cell that holds the delimiter or a line break needs quotes; `quoting: true` enforces them");
  }

  const TableLayout& layout_;
  const std::vector<RecordKey>& keys_;
  Reading& reading_;
  const RecordSink& sink_;
  std::vector<std::string> names_;
  std::vector<int> empty_lines_;
};

}  // namespace

bool is_named_as_table(const std::string& file) {
  static const Regex extension(R"((?i)\.[ct]sv(\.\w+)?$|^<stdin>$)");
  return extension.matches(file);
}

void read_table(TextStream& stream, const std::vector<RecordKey>& keys, const TableOptions& options, Reading& reading,
                const RecordSink& sink) {
  const TableLayout layout = find_table_layout(stream, keys, options, reading);
  if (!layout.first_row.cells.empty()) TableRows(layout, keys, reading, sink).read(stream, options.quoting);
}

}  // namespace trainer
