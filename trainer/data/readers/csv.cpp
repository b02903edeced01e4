#include "trainer/data/readers/csv.h"

#include <algorithm>

namespace trainer {
namespace {

class CsvParser {
 public:
  CsvParser(const TextFile& file, char delimiter, bool quoting)
      : file_(file), rest_(file.text), ends_{delimiter, '\n'}, quoting_(quoting) {}

  std::vector<CsvRow> parse() {
    std::vector<CsvRow> rows;
    while (!rest_.empty()) {
      CsvRow row = next_row();
      if (std::ranges::any_of(row.cells, [](const std::string& cell) { return !trimmed(cell).empty(); })) {
        rows.push_back(std::move(row));
      }
    }
    return rows;
  }

  /// Whether the file looks like the output of a CSV writer, which leaves no quote in an unquoted cell. A quoted cell
  /// with both a line break and a delimiter is more likely two stray quotes.
  [[nodiscard]] bool looked_quoted() const { return looked_quoted_; }

 private:
  CsvRow next_row() {
    CsvRow row{{}, line_};
    for (bool more = true; more;) {
      // People write `a, "b, c"`.
      const size_t start = std::min(rest_.find_first_not_of(ends_[0] == ' ' ? "" : " "), rest_.size());
      row.cells.push_back(quoting_ && rest_.substr(start).starts_with('"') ? quoted_cell(start) : plain_cell());
      more = rest_.starts_with(ends_[0]);
      if (!rest_.empty()) rest_.remove_prefix(1);
    }
    ++line_;
    return row;
  }

  std::string plain_cell() {
    const std::string_view cell = rest_.substr(0, rest_.find_first_of(ends_));
    rest_.remove_prefix(cell.size());
    if (cell.find('"') != std::string_view::npos) looked_quoted_ = false;
    return std::string(cell);
  }

  std::string quoted_cell(size_t start) {
    rest_.remove_prefix(start);
    std::string cell;
    for (bool more = true; more;) {
      const size_t close = rest_.find('"', 1);
      if (close == std::string_view::npos) fail("a quote that opens in this line is never closed");
      cell += rest_.substr(1, close - 1);
      rest_.remove_prefix(close + 1);
      more = rest_.starts_with('"');
      if (more) cell += '"';
    }
    while (rest_.starts_with(' ') && ends_[0] != ' ') rest_.remove_prefix(1);
    if (!rest_.empty() && ends_.find(rest_.front()) == std::string::npos) {
      fail("a quoted cell that begins in this line has text after its closing quote");
    }
    const auto breaks = static_cast<int>(std::ranges::count(cell, '\n'));
    if (breaks > 0 && cell.find(ends_[0]) != std::string::npos) looked_quoted_ = false;
    line_ += breaks;
    return cell;
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw Error(Diagnostic(Code::invalid_data, message)
                    .in(file_.name, line_)
                    .with_help("double each quote inside a quoted cell, or give the reader `quoting: false`"));
  }

  const TextFile& file_;
  std::string_view rest_;
  std::string ends_;  ///< The delimiter and the line break.
  bool quoting_;
  bool looked_quoted_ = true;
  int line_ = 1;
};

std::optional<std::vector<CsvRow>> parse_if_quoted(const TextFile& file, char delimiter) {
  try {
    CsvParser parser(file, delimiter, true);
    std::vector<CsvRow> rows = parser.parse();
    return parser.looked_quoted() ? std::optional(std::move(rows)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

std::vector<CsvRow> parse_csv(const TextFile& file, const CsvDialect& dialect) {
  if (dialect.quoting || dialect.delimiter != '\t') {
    return CsvParser(file, dialect.delimiter, dialect.quoting.value_or(true)).parse();
  }
  if (auto rows = parse_if_quoted(file, dialect.delimiter)) return std::move(*rows);
  return CsvParser(file, dialect.delimiter, false).parse();
}

}  // namespace trainer
