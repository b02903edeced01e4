#include "trainer/report/results.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace trainer {
namespace {

constexpr size_t kMostMistakes = 20;

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results::ClassCounts, right, predicted, expected)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results::Mistake, weight, origin, text, expected, predicted)

bool Results::has_room_for(double weight) const {
  return std::isfinite(weight) && (mistakes.size() < kMostMistakes || weight >= mistakes.back().weight);
}

void Results::add(Mistake mistake) {
  mistakes.push_back(std::move(mistake));
  // Ties are broken by the row, so that the list does not depend on the number of ranks.
  std::ranges::sort(mistakes, {}, [](const Mistake& one) { return std::tuple(-one.weight, one.origin, one.text); });
  mistakes.resize(std::min(mistakes.size(), kMostMistakes));
}

void Results::merge(const Results& other) {
  for (const auto& [name, counts] : other.classes) {
    ClassCounts& own = classes[name];
    own = {own.right + counts.right, own.predicted + counts.predicted, own.expected + counts.expected};
  }
  thresholds.insert(other.thresholds.begin(), other.thresholds.end());
  for (const auto& [expected, row] : other.confusion) {
    for (const auto& [predicted, count] : row) confusion[expected][predicted] += count;
  }
  for (const Mistake& mistake : other.mistakes) add(mistake);
  scores.insert(scores.end(), other.scores.begin(), other.scores.end());
}

void to_json(Json& json, const Results& results) {
  json = {{"classes", results.classes},
          {"thresholds", results.thresholds},
          {"confusion", results.confusion},
          {"mistakes", results.mistakes},
          {"scores", results.scores}};
}

void from_json(const Json& json, Results& results) {
  results = {json.at("classes"), json.at("thresholds"), json.at("confusion"), json.at("mistakes"), json.at("scores")};
}

}  // namespace trainer
