#pragma once

#include <string>

#include "trainer/training/history.h"

// The table that training prints, a row an epoch.
namespace trainer {

[[nodiscard]] std::string table_header(const EpochResult& result);
/// A star marks a row that is `best` so far.
[[nodiscard]] std::string table_row(const EpochResult& result, bool best);

}  // namespace trainer
