#include "text_scores.h"

#include <cmath>

#include "ngrams.h"
#include "rouge.h"

namespace trainer::rewrite {
namespace {

constexpr size_t kRestorationOrders = 3;
constexpr size_t kBleuOrders = 4;

std::string numbered(const std::string& name, size_t order) { return name + std::to_string(order); }

double total_of(const Totals& totals, const std::string& name) { return totals.contains(name) ? totals.at(name) : 0; }

/// The n-grams of `words` that contain a word which is not in `current`.
Ngrams restored_ngrams(Phrase words, Phrase current, size_t order) {
  const auto is_old = [&](const std::string& word) { return std::ranges::find(current, word) != current.end(); };
  Ngrams ngrams = ngrams_of(words, order);
  std::erase_if(ngrams, [&](const auto& entry) { return std::ranges::all_of(entry.first, is_old); });
  return ngrams;
}

void count_restoration(Phrase current, Phrase prediction, Phrase target, Totals& totals) {
  if (restored_ngrams(target, current, 1).empty()) return;
  for (size_t order = 1; order <= kRestorationOrders; ++order) {
    const Ngrams wanted = restored_ngrams(target, current, order);
    const Ngrams predicted = restored_ngrams(prediction, current, order);
    totals[numbered("restored_shared", order)] = count_shared(wanted, predicted);
    totals[numbered("restored_wanted", order)] = static_cast<double>(wanted.size());
    totals[numbered("restored_predicted", order)] = static_cast<double>(predicted.size());
  }
}

void count_bleu(Phrase prediction, Phrase target, Totals& totals) {
  totals["predicted_words"] = static_cast<double>(prediction.size());
  totals["wanted_words"] = static_cast<double>(target.size());
  for (size_t order = 1; order <= kBleuOrders; ++order) {
    Ngrams wanted = ngrams_of(target, order);
    size_t shared = 0;
    size_t predicted = 0;
    for (const auto& [ngram, count] : ngrams_of(prediction, order)) {
      shared += std::min(count, wanted[ngram]);
      predicted += count;
    }
    totals[numbered("bleu_shared", order)] = static_cast<double>(shared);
    totals[numbered("bleu_predicted", order)] = static_cast<double>(std::max<size_t>(predicted, 1));  // As in NLTK.
  }
}

double bleu(const Totals& totals, size_t orders) {
  double product = 1;
  for (size_t order = 1; order <= orders; ++order) {
    product *=
        ratio(total_of(totals, numbered("bleu_shared", order)), total_of(totals, numbered("bleu_predicted", order)));
  }
  const double shortfall = ratio(total_of(totals, "wanted_words"), total_of(totals, "predicted_words")) - 1;
  const double weight = orders == 3 ? 0.33 : 1 / static_cast<double>(orders);  // Rounded in the published scores.
  return std::exp(-std::max(shortfall, 0.0)) * std::pow(product, weight);
}

}  // namespace

Totals totals_of(Phrase current, Phrase prediction, Phrase target) {
  Totals totals = {{"examples", 1},
                   {"EM", std::ranges::equal(prediction, target) ? 1 : 0},
                   {"_ROUGE1", rouge_n(prediction, target, 1)},
                   {"_ROUGE2", rouge_n(prediction, target, 2)},
                   {"ROUGE", rouge_l(prediction, target)}};
  count_restoration(current, prediction, target, totals);
  count_bleu(prediction, target, totals);
  return totals;
}

std::map<std::string, double> text_scores(const Totals& totals) {
  std::map<std::string, double> scores;
  for (const char* name : {"EM", "_ROUGE1", "_ROUGE2", "ROUGE"}) {
    scores[name] = ratio(total_of(totals, name), total_of(totals, "examples"));
  }
  for (size_t order = 1; order <= kRestorationOrders; ++order) {
    const double shared = total_of(totals, numbered("restored_shared", order));
    const double wanted = total_of(totals, numbered("restored_wanted", order));
    const double predicted = total_of(totals, numbered("restored_predicted", order));
    scores[numbered("_P", order)] = ratio(shared, predicted);
    scores[numbered("_R", order)] = ratio(shared, wanted);
    scores[numbered("F", order)] = ratio(2 * shared, predicted + wanted);
  }
  for (size_t order = 1; order <= kBleuOrders; ++order) {
    scores[numbered(order == kBleuOrders ? "BLEU" : "_BLEU", order)] = bleu(totals, order);
  }
  return scores;
}

}  // namespace trainer::rewrite
