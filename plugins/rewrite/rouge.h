#pragma once

#include "grid.h"

// ROUGE as the Python package `rouge` 0.3.2 has it, since the published scores come from that. It counts distinct
// words and n-grams, and takes each dot for the end of a sentence.
namespace trainer::rewrite {

[[nodiscard]] double rouge_n(Phrase prediction, Phrase target, size_t order);
[[nodiscard]] double rouge_l(Phrase prediction, Phrase target);

}  // namespace trainer::rewrite
