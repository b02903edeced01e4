#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trainer/io/text_stream.h"

// The rows of a data file in JSON: an object on each line, or one array of objects. `NaN`, `Infinity` and `-Infinity`
// are numbers, as Python writes them.
namespace trainer {

/// Whether the text begins like such a file. No line is taken.
[[nodiscard]] bool looks_like_json(TextStream& stream);

struct JsonRowVisitor {
  std::function<void(const Json& row, int line)> on_row;
  std::function<void(int line)> on_empty_line = [](int) {};
  /// Gives an integer that a double would round in a form for `integer_text`, and not as that double.
  bool exact_integers = true;
  /// If set, it gets each row's keys in the order of the file, before `on_row`.
  std::function<void(std::vector<std::string> keys)> on_keys = {};
};

/// A malformed row is `invalid-data`. An `Error` from `on_row` without a location gets the row's first line.
void read_json_rows(TextStream& stream, const JsonRowVisitor& visitor);

/// The decimal digits of a value that is an integer, however the file spells it.
[[nodiscard]] std::optional<std::string> integer_text(const Json& value);

}  // namespace trainer
