#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What a cell says about a row's target. A cell that cannot say it is `invalid-data`, without a location.
namespace trainer {

/// A finite number, with a decimal point or a decimal comma. Nothing for `1,234`, whose comma may be either.
[[nodiscard]] std::optional<double> parse_number(std::string_view cell);
/// The same, as a float32. `column` is for messages.
[[nodiscard]] float score_in(std::string_view cell, const std::string& column);

/// 1 or 0, `true` or `false`, `yes` or `no`. An empty cell is false.
[[nodiscard]] std::optional<bool> parse_indicator(std::string_view cell);

/// Whether a cell holds a list as JSON, Python or NumPy writes it.
[[nodiscard]] bool is_written_as_list(std::string_view cell);
/// The distinct labels of such a list, or else those between the cell's delimiters.
[[nodiscard]] std::vector<std::string> labels_in_cell(std::string_view cell, char delimiter);

}  // namespace trainer
