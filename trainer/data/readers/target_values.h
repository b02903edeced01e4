#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a cell says about a row's target. A cell that cannot say it is `invalid-data`, without a location.
namespace trainer {

/// The decimal mark that a number must have: `,` for "3,5" or "1.234.567". Nothing for "12", "1,234" or "1.234".
[[nodiscard]] std::optional<char> decimal_mark_of(std::string_view cell);
/// A finite number with that decimal mark. The other mark or a space may separate its thousands.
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
