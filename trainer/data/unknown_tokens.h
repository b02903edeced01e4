#pragma once

#include <vector>

#include "trainer/data/dataset.h"

namespace trainer {

/// `unknown-tokens` for each feature of an indexed dataset in which most tokens are out of vocabulary.
[[nodiscard]] std::vector<Diagnostic> find_unknown_tokens(const Dataset& dataset, const Vocabulary& vocabulary);

}  // namespace trainer
