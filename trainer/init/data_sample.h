#pragma once

#include "trainer/init/init.h"

namespace trainer {

/// Whether the value of `--text` or `--label` is an integer, and so may be a column's number instead of its name.
[[nodiscard]] bool is_column_number(const std::string& flag);

struct SampleColumn {
  std::string name;  ///< Without a header, its number.
  size_t number = 0;
  std::vector<Json> values = {};  ///< By row. A table's are strings, and a missing one is null.

  /// Each value as a table would have it, trimmed. The empty ones are left out.
  [[nodiscard]] std::vector<std::string> cells() const;
};

[[nodiscard]] std::vector<std::string> column_names(const std::vector<const SampleColumn*>& columns);

/// A sample of a data file by columns, before the texts and labels are chosen.
struct DataSample {
  enum class Format : uint8_t { table, json, conll };

  std::string file;
  Format format = Format::table;
  bool has_header = true;
  int64_t skip_lines = 0;                  ///< The lines above the table.
  std::vector<SampleColumn> columns = {};  ///< None for CoNLL.

  /// The column with the name `wanted`, ignoring case, or else with that number. Otherwise the error lists the columns.
  [[nodiscard]] const SampleColumn& column(const std::string& wanted, std::string_view flag) const;
  /// An `invalid-data` error with a note that lists the columns.
  [[nodiscard]] Diagnostic ambiguity(const std::string& message, const std::string& help) const;
};

/// Reads `options.data`. Of a long file, it keeps a uniform random sample of the rows.
[[nodiscard]] DataSample sample_data(const InitOptions& options, Reporter& reporter);

}  // namespace trainer
