#pragma once

#include "trainer/data/readers/csv.h"
#include "trainer/data/readers/records.h"

namespace trainer {

/// How to read a table. Options that are unset are detected from the file.
struct TableOptions {
  std::optional<char> delimiter = std::nullopt;
  std::optional<bool> quoting = std::nullopt;
  std::optional<bool> header = std::nullopt;
  int64_t skip_lines = 0;
  /// By key: the column's number in place of its name, from 0, or from the end if negative.
  std::vector<std::optional<int64_t>> numbers = {};
  /// A column that is not read, but whose name shows that a line is the header.
  std::optional<RecordKey> other_key = std::nullopt;
  /// Whether the config can set these, so that a message may name them.
  bool are_configurable = false;
};

/// Where a table's values are.
struct TableLayout {
  char delimiter = ',';
  CsvRow first_row;  ///< It has no cells if the table has none.
  bool has_header = true;
  std::vector<size_t> columns = {};  ///< By key.
};

/// Consumes the lines of `stream` above the table. An ambiguous file is `invalid-data`.
[[nodiscard]] TableLayout find_table_layout(TextStream& stream, const std::vector<RecordKey>& keys,
                                            const TableOptions& options, Reading& reading);

/// The columns of `header` that have a key's name: exactly, or else ignoring case.
[[nodiscard]] std::vector<size_t> columns_named(const CsvRow& header, const RecordKey& key);

/// Whether `file` has a CSV or TSV extension, or is standard input. The JSON readers then accept a table too.
[[nodiscard]] bool is_named_as_table(const std::string& file);

/// Gives `sink` the keys' values in each row. docs/data.md has the rules.
void read_table(TextStream& stream, const std::vector<RecordKey>& keys, const TableOptions& options, Reading& reading,
                const RecordSink& sink);

/// "There is no column `text`". `noun` is "column" or "key".
[[nodiscard]] Diagnostic diagnose_missing_key(const RecordKey& key, const std::vector<std::string>& present,
                                              std::string_view noun);
/// `value`, trimmed and checked if it is a label.
[[nodiscard]] std::string checked_value(const RecordKey& key, std::string value);

}  // namespace trainer
