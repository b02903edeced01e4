#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/io/text_stream.h"

namespace trainer {

struct CsvRow {
  std::vector<std::string> cells;
  int line = 0;  ///< Where the row begins.

  /// The number of cells, without the blank ones at the end.
  [[nodiscard]] size_t filled() const;
};

/// The delimiter of a table with one column.
inline constexpr char kNoDelimiter = '\n';

/// A row as RFC 4180 reads it, or with quotes as plain text.
struct ParsedRow {
  CsvRow row;
  size_t lines = 1;
  const char* mistake = nullptr;  ///< What is wrong with its quotes, or null.
  bool has_stray_quote = false;   ///< An unquoted cell has a quote, which no CSV writer produces.
};

/// The row that begins at `stream.peek(ahead)`, which must not be null. It consumes no line of the stream.
[[nodiscard]] ParsedRow peek_csv_row(TextStream& stream, size_t ahead, char delimiter, bool quoting = true);
/// Parses `line` alone, so a quoted cell cannot continue on the next line.
[[nodiscard]] ParsedRow parse_csv_line(const Line& line, char delimiter, bool quoting = true);

/// Skips `count` lines, and then the line `sep=;` with which a file tells Excel its delimiter.
void skip_preamble(TextStream& stream, int64_t count);

/// The rows of a stream. A broken quote is `invalid-data`.
class CsvReader {
 public:
  /// If `quoting` is unset, quotes enclose cells, except in a tab-separated file that violates RFC 4180 anywhere: many
  /// such files have plain quotation marks in their text. The reader scans the rest of such a file at its first quote,
  /// or decides line by line if the stream is live.
  /// If a quote could be either text or the start of a multi-line cell, `on_ambiguous_quote` is called, and unless
  /// that throws, the quote is read as text.
  CsvReader(TextStream& stream, char delimiter, std::optional<bool> quoting,
            std::function<void(int line)> on_ambiguous_quote);

  /// An empty line is a row of one empty cell.
  [[nodiscard]] std::optional<CsvRow> next();

 private:
  [[nodiscard]] bool rest_is_quoted() const;
  [[nodiscard]] bool is_quoted(const Line& line) const;

  TextStream& stream_;
  char delimiter_;
  std::optional<bool> quoting_;
  std::function<void(int line)> on_ambiguous_quote_;
};

}  // namespace trainer
