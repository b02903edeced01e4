#pragma once

#include <algorithm>
#include <map>

#include "grid.h"

namespace trainer::rewrite {

/// How often each n-gram occurs.
using Ngrams = std::map<Sentence, size_t>;

[[nodiscard]] inline Ngrams ngrams_of(Phrase words, size_t order) {
  Ngrams ngrams;
  for (size_t start = 0; start + order <= words.size(); ++start) {
    const Phrase ngram = words.subspan(start, order);
    ++ngrams[Sentence(ngram.begin(), ngram.end())];
  }
  return ngrams;
}

/// The number of distinct n-grams that both have.
[[nodiscard]] inline double count_shared(const Ngrams& a, const Ngrams& b) {
  return static_cast<double>(std::ranges::count_if(a, [&](const auto& entry) { return b.contains(entry.first); }));
}

/// 0 if `total` is 0.
[[nodiscard]] inline double ratio(double part, double total) { return total == 0 ? 0 : part / total; }

}  // namespace trainer::rewrite
