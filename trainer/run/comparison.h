#pragma once

#include <map>
#include <string>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

/// The values of a config by dotted keys, as `-o` takes them. A list without objects in it is one value.
[[nodiscard]] std::map<std::string, Json> flattened_config(const Json& config);

/// For each run's folder: its "run", its "status", its "scores", and as "config" the keys in which the runs differ.
/// The scores are the best epoch's and the test's, or else those of training. `metrics` names others in their place.
[[nodiscard]] Json compare_runs(const std::vector<std::string>& folders, const std::vector<std::string>& metrics);

/// Formats the result of `compare_runs` as a table, with a column for each run.
[[nodiscard]] std::string comparison_table(const Json& runs);

}  // namespace trainer
