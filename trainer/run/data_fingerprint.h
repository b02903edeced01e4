#pragma once

#include <string>
#include <vector>

#include "trainer/experiment/datasets.h"

namespace trainer {

/// A `size` and a `hash` for each namespace of the vocabulary, as "vocabulary/NAME", and for each column of each data
/// set, as "training/NAME". The entry "training" has the number of rows alone.
[[nodiscard]] Json data_fingerprint(const Datasets& data);

/// A fingerprint's entries as readable text, for comparing ranks.
[[nodiscard]] std::map<std::string, std::string> describe_fingerprint(const Json& fingerprint);

/// A sentence for each way in which `data` differs from what a checkpoint of that format has `stored`. A column or a
/// namespace that the checkpoint does not know is no difference, since a later release may add one.
[[nodiscard]] std::vector<std::string> data_changes(const Json& stored, int format_version, const Datasets& data);

}  // namespace trainer
