#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/io/text_file.h"

namespace trainer {

struct CsvRow {
  std::vector<std::string> cells;
  int line;  ///< Where the row begins.
};

struct CsvDialect {
  char delimiter = ',';
  /// Whether quotes enclose cells, as in RFC 4180. If unset they do, except that a tab-separated file is read
  /// literally unless it follows those rules throughout: many such files have plain quotation marks in their text.
  std::optional<bool> quoting = std::nullopt;
};

/// The rows of `file`, without those whose cells are all blank. A broken quote is `invalid-data`.
[[nodiscard]] std::vector<CsvRow> parse_csv(const TextFile& file, const CsvDialect& dialect);

}  // namespace trainer
