#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trainer/io/text_stream.h"

// The rows of a data file in JSON: an object on each line, or one array of objects. `NaN`, `Infinity` and `-Infinity`
// are numbers, as Python writes them.
namespace trainer {

/// Whether the text begins like JSON lines or an array of objects. Consumes no line.
[[nodiscard]] bool looks_like_json(TextStream& stream);

struct JsonRowVisitor {
  std::function<void(const Json& row, int line)> on_row;
  std::function<void(int line)> on_empty_line = [](int) {};
  /// Keeps an integer beyond 64 bits as its digits, in a binary value that `integer_text` reads, instead of a double.
  bool exact_integers = true;
  /// If set, it gets each row's keys in the order of the file, before `on_row`.
  std::function<void(std::vector<std::string> keys)> on_keys = {};
};

/// A malformed row is `invalid-data`. An `Error` from `on_row` without a location gets the row's first line.
void read_json_rows(TextStream& stream, const JsonRowVisitor& visitor);

/// The decimal digits of a value that is an integer, whether it is written as `100`, `100.0` or `1e2`.
[[nodiscard]] std::optional<std::string> integer_text(const Json& value);

}  // namespace trainer
