#pragma once

#include <string>

#include "trainer/run/history.h"

// The table that training prints, a row an epoch. The `chosen` metrics are always in it.
namespace trainer {

[[nodiscard]] std::string table_header(const EpochResult& result, const std::vector<SignedMetric>& chosen);
/// A star marks a row that is `best` so far.
[[nodiscard]] std::string table_row(const EpochResult& result, const std::vector<SignedMetric>& chosen, bool best);
/// For a validation inside an epoch.
[[nodiscard]] std::string mid_epoch_row(int64_t step, const Scores& validation, const std::vector<SignedMetric>& chosen,
                                        bool best);

}  // namespace trainer
