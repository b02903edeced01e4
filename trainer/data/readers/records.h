#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/data/reader.h"

// Named values from the rows of JSON-lines and CSV files. A malformed row is `invalid-data`, with its line.
namespace trainer {

/// A value that each row must have.
struct TRAINER_API RecordKey {
  std::vector<std::string> names;  ///< The first of these that the row has is used.
  std::string option = {};         ///< The reader's option that sets the name, for messages.
  bool is_label = false;           ///< A label may be a number or a boolean, is trimmed, and cannot be empty.
  bool is_list = false;            ///< It may also be a JSON list, given as JSON text, or null, given as "".
};

/// Takes a row's values, in the order of the keys.
using RecordSink = std::function<void(const std::vector<std::string>& values, int line)>;

[[nodiscard]] TRAINER_API bool looks_like_json_lines(const TextFile& file);

/// Visits the object of each line that is not blank, or each item of a file that is one array. An `Error` from `visit`
/// without a location gets the object's first line.
TRAINER_API void for_each_json_line(const TextFile& file, const std::function<void(const Json& row, int line)>& visit);
/// The same, and `reading` notes the empty lines.
TRAINER_API void for_each_json_line(const TextFile& file, Reading& reading,
                                    const std::function<void(const Json& row, int line)>& visit);
[[nodiscard]] TRAINER_API std::string json_value(const Json& row, const RecordKey& key);
/// The strings of the list `row[name]`.
[[nodiscard]] TRAINER_API std::vector<std::string> json_strings(const Json& row, const std::string& name);

TRAINER_API void read_json_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink);

/// The header is the first row that has all keys, and `reading` counts the rows above it as skipped.
/// Unless given, the delimiter is detected from the header.
TRAINER_API void read_csv_records(const TextFile& file, const std::vector<RecordKey>& keys,
                                  std::optional<char> delimiter, std::optional<bool> quoting, Reading& reading,
                                  const RecordSink& sink);

/// `label` without Unicode white space at either end.
[[nodiscard]] std::string trimmed_label(std::string_view label);

/// Parses a label that is an integer from 0 to `largest`, such as "2" or "2.0". Any other is `invalid-data`.
[[nodiscard]] int32_t label_number(std::string_view label, int32_t largest);

}  // namespace trainer
