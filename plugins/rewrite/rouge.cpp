#include "rouge.h"

#include <set>

#include "ngrams.h"

namespace trainer::rewrite {
namespace {

/// A dot inside a word splits it too.
std::vector<Sentence> split_at_dots(Phrase words) {
  std::vector<Sentence> pieces(1);
  for (const std::string& word : words) {
    for (size_t start = 0; start < word.size();) {
      const size_t end = std::min(word.find('.', start), word.size());
      if (end > start) pieces.back().push_back(word.substr(start, end - start));
      if (end < word.size()) pieces.emplace_back();
      start = end + 1;
    }
  }
  return pieces;
}

Ngrams ngrams_without_dots(Phrase words, size_t order) {
  Sentence joined;
  for (const Sentence& piece : split_at_dots(words)) joined.insert(joined.end(), piece.begin(), piece.end());
  return ngrams_of(joined, order);
}

/// Adds the words of one longest common subsequence to `common`.
void add_common_words(Phrase target, Phrase prediction, std::set<std::string>& common) {
  std::vector lengths(target.size() + 1, std::vector<size_t>(prediction.size() + 1));
  for (size_t i = 0; i < target.size(); ++i) {
    for (size_t j = 0; j < prediction.size(); ++j) {
      lengths[i + 1][j + 1] =
          target[i] == prediction[j] ? lengths[i][j] + 1 : std::max(lengths[i][j + 1], lengths[i + 1][j]);
    }
  }
  for (size_t i = target.size(), j = prediction.size(); i > 0 && j > 0;) {
    if (target[i - 1] == prediction[j - 1]) {
      common.insert(target[--i]);
      --j;
    } else if (lengths[i - 1][j] > lengths[i][j - 1]) {
      --i;
    } else {
      --j;
    }
  }
}

}  // namespace

double rouge_n(Phrase prediction, Phrase target, size_t order) {
  const Ngrams predicted = ngrams_without_dots(prediction, order);
  const Ngrams wanted = ngrams_without_dots(target, order);
  return ratio(2 * count_shared(predicted, wanted), static_cast<double>(predicted.size() + wanted.size()));
}

double rouge_l(Phrase prediction, Phrase target) {
  std::set<std::string> common;
  const std::vector<Sentence> predicted_pieces = split_at_dots(prediction);
  for (const Sentence& wanted : split_at_dots(target)) {
    for (const Sentence& predicted : predicted_pieces) add_common_words(wanted, predicted, common);
  }
  if (common.empty()) return 0;
  const auto covered = [&](Phrase words) {
    return static_cast<double>(common.size()) / static_cast<double>(ngrams_without_dots(words, 1).size());
  };
  const double precision = covered(prediction);
  const double recall = covered(target);
  const double beta_squared = (precision / recall) * (precision / recall);
  return (1 + beta_squared) * precision * recall / (recall + (beta_squared * precision));
}

}  // namespace trainer::rewrite
