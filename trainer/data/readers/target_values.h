#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Parsers of the cells that hold a row's target. Their errors are `invalid-data`, and the caller adds the location.
namespace trainer {

/// The only decimal mark with which `cell` is a number: `,` for "3,5" or "1.234.567". Nothing for "12", "1,234" or
/// "1.234", which parse with either.
[[nodiscard]] std::optional<char> decimal_mark_of(std::string_view cell);
/// A finite number with the decimal mark `decimal`. The other mark or a space may separate its thousands.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell, char decimal = '.');

/// Reads the cells of one column as float32. They must all have the same decimal mark.
class ScoreParser {
 public:
  /// Without `decimal`, the first cell that has a mark decides. `column` is for messages.
  ScoreParser(std::string column, std::optional<char> decimal) : column_(std::move(column)), decimal_(decimal) {}

  [[nodiscard]] float parse(std::string_view cell);

 private:
  std::string column_;
  std::optional<char> decimal_;
};

/// 1 or 0, `true` or `false`, `yes` or `no`. An empty cell is false.
[[nodiscard]] std::optional<bool> parse_indicator(std::string_view cell);

/// Whether a cell holds a list as JSON, Python or NumPy writes it.
[[nodiscard]] bool is_written_as_list(std::string_view cell);
/// The distinct labels of such a list, or else those between the cell's delimiters.
[[nodiscard]] std::vector<std::string> labels_in_cell(std::string_view cell, char delimiter);

}  // namespace trainer
