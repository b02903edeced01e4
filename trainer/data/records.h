#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trainer/io/text_file.h"

// Named values from the rows of JSON-lines and CSV files. Whatever is amiss is `invalid-data`, with its line.
namespace trainer {

/// A value that each row must have.
struct RecordKey {
  std::vector<std::string> names;  ///< The first of these that is there.
  std::string option;              ///< The reader's option that sets the name, for messages.
  bool is_label = false;           ///< A label may be a number or a boolean, is trimmed, and cannot be empty.
};

/// Takes a row's values, in the order of the keys, and returns whether it wants more.
using RecordSink = std::function<bool(const std::vector<std::string>& values, int line)>;

[[nodiscard]] bool looks_like_json_lines(const TextFile& file);

void read_json_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink);

/// The header is the first row that has all keys. Unless given, the delimiter is the one that reveals it.
void read_csv_records(const TextFile& file, const std::vector<RecordKey>& keys, std::optional<char> delimiter,
                      std::optional<bool> quoting, const RecordSink& sink);

}  // namespace trainer
