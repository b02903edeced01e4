#pragma once

#include <map>

#include "grid.h"

namespace trainer::rewrite {

using Totals = std::map<std::string, double>;

/// One example's sufficient statistics, which are summed over examples and ranks.
[[nodiscard]] Totals totals_of(Phrase current, Phrase prediction, Phrase target);

/// Exact match, the restoration scores, BLEU and ROUGE, from the sums over all examples. An undefined score is 0.
[[nodiscard]] std::map<std::string, double> text_scores(const Totals& totals);

}  // namespace trainer::rewrite
