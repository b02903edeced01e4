#pragma once

#include <string>
#include <vector>

namespace trainer {

/// One RFC 4180 record, ending in a line feed. To prevent formula injection, a cell that a spreadsheet would evaluate
/// is prefixed with an apostrophe. Signed numbers are left unchanged.
[[nodiscard]] std::string csv_line(const std::vector<std::string>& cells);

}  // namespace trainer
