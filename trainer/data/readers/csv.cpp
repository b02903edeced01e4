#include "trainer/data/readers/csv.h"

#include <algorithm>

#include "registry/regex.h"

namespace trainer {
namespace {

constexpr const char* kUnclosedQuote = "a quote that opens in this line is never closed";

class RowParser {
 public:
  /// `line_at(i)` is the row's line `i`, or null.
  RowParser(std::function<const Line*(size_t)> line_at, char delimiter)
      : line_at_(std::move(line_at)), delimiter_(delimiter), rest_(line_at_(0)->text) {
    parsed_.row.line = line_at_(0)->number;
  }

  ParsedRow parse(bool quoting) && {
    for (bool more = true; more && parsed_.mistake == nullptr;) {
      const size_t start = std::min(rest_.find_first_not_of(' '), rest_.size());  // People write `a, "b, c"`.
      parsed_.row.cells.push_back(quoting && rest_.substr(start).starts_with('"') ? quoted_cell(start) : plain_cell());
      more = !rest_.empty();
      if (more) rest_.remove_prefix(1);
    }
    return std::move(parsed_);
  }

 private:
  std::string plain_cell() {
    const std::string_view cell = rest_.substr(0, rest_.find(delimiter_));
    rest_.remove_prefix(cell.size());
    if (cell.find('"') != std::string_view::npos) parsed_.has_stray_quote = true;
    return std::string(cell);
  }

  std::string quoted_cell(size_t start) {
    rest_.remove_prefix(start);
    std::string cell;
    while (rest_.starts_with('"')) {
      rest_.remove_prefix(1);
      if (!read_to_quote(cell)) {
        parsed_.mistake = kUnclosedQuote;
        return cell;
      }
      if (rest_.starts_with('"')) cell += '"';
    }
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.empty() && rest_.front() != delimiter_) {
      parsed_.mistake = "a quoted cell that begins in this line has text after its closing quote";
    }
    return cell;
  }

  /// Appends the text up to the next quote, across lines, and consumes that quote. False if there is none.
  bool read_to_quote(std::string& cell) {
    size_t quote = rest_.find('"');
    for (; quote == std::string_view::npos; quote = rest_.find('"')) {
      const Line* next = line_at_(parsed_.lines);
      if (next == nullptr) return false;
      cell.append(rest_) += '\n';
      rest_ = next->text;
      ++parsed_.lines;
    }
    cell += rest_.substr(0, quote);
    rest_.remove_prefix(quote + 1);
    return true;
  }

  std::function<const Line*(size_t)> line_at_;
  char delimiter_;
  std::string_view rest_;
  ParsedRow parsed_;
};

}  // namespace

size_t CsvRow::filled() const {
  size_t count = cells.size();
  while (count > 0 && trimmed(cells[count - 1]).empty()) --count;
  return count;
}

ParsedRow peek_csv_row(TextStream& stream, size_t ahead, char delimiter, bool quoting) {
  return RowParser([&](size_t index) { return stream.peek(ahead + index); }, delimiter).parse(quoting);
}

ParsedRow parse_csv_line(const Line& line, char delimiter, bool quoting) {
  return RowParser([&](size_t index) { return index == 0 ? &line : nullptr; }, delimiter).parse(quoting);
}

void skip_preamble(TextStream& stream, int64_t count) {
  static const Regex hint(R"(^"?sep=[,;|\t]"?$)");
  while (count > 0 && stream.next()) --count;
  if (stream.peek() != nullptr && hint.matches(stream.peek()->text)) std::ignore = stream.next();
}

CsvReader::CsvReader(TextStream& stream, char delimiter, std::optional<bool> quoting,
                     std::function<void(int line)> on_ambiguous_quote)
    : stream_(stream),
      delimiter_(delimiter),
      quoting_(delimiter == '\t' ? quoting : quoting.value_or(true)),
      on_ambiguous_quote_(std::move(on_ambiguous_quote)) {}

std::optional<CsvRow> CsvReader::next() {
  const Line* line = stream_.peek();
  if (line == nullptr) return std::nullopt;
  const bool is_undecided = !quoting_ && line->text.find('"') != std::string::npos;
  if (is_undecided && !stream_.is_live()) quoting_ = rest_is_quoted();
  ParsedRow parsed = peek_csv_row(stream_, 0, delimiter_, quoting_ ? *quoting_ : is_undecided && is_quoted(*line));
  for (size_t i = 0; i < parsed.lines; ++i) std::ignore = stream_.next();
  if (parsed.mistake == nullptr) return std::move(parsed.row);
  throw Error(Diagnostic(Code::invalid_data, parsed.mistake)
                  .in(stream_.name(), parsed.row.line)
                  .with_help("double each quote inside a quoted cell, or give the reader `quoting: false`"));
}

bool CsvReader::is_quoted(const Line& line) const {
  const ParsedRow parsed = parse_csv_line(line, delimiter_);
  if (parsed.mistake == kUnclosedQuote) on_ambiguous_quote_(line.number);
  return parsed.mistake == nullptr && !parsed.has_stray_quote;
}

bool CsvReader::rest_is_quoted() const {
  std::optional<TextStream> copy = stream_.reopened();
  TextStream& rest = copy ? *copy : stream_;
  while (rest.peek() != nullptr && rest.peek()->number < stream_.peek()->number) std::ignore = rest.next();
  int first_multiline_row = 0;
  bool lines_can_be_rows = true;
  for (size_t ahead = 0; rest.peek(ahead) != nullptr;) {
    const ParsedRow parsed = peek_csv_row(rest, ahead, delimiter_);
    if (parsed.mistake != nullptr || parsed.has_stray_quote) return false;
    if (parsed.lines > 1 && first_multiline_row == 0) first_multiline_row = parsed.row.line;
    const ptrdiff_t delimiters = std::ssize(parsed.row.cells) - 1;
    for (size_t i = 0; parsed.lines > 1 && i < parsed.lines; ++i) {
      const std::string& text = rest.peek(ahead + i)->text;
      if (delimiters == 0 || std::ranges::count(text, delimiter_) != delimiters) lines_can_be_rows = false;
    }
    for (ahead += parsed.lines; copy && ahead > 0; --ahead) std::ignore = rest.next();
  }
  if (first_multiline_row == 0 || !lines_can_be_rows) return true;
  on_ambiguous_quote_(first_multiline_row);
  return false;
}

}  // namespace trainer
