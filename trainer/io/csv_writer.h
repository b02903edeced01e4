#pragma once

#include <string>
#include <vector>

namespace trainer {

/// A row as RFC 4180 has it, with a line feed. A cell that a spreadsheet would run as a formula gets an apostrophe
/// before it. A number does not.
[[nodiscard]] std::string csv_line(const std::vector<std::string>& cells);

}  // namespace trainer
