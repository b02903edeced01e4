#pragma once

#include <map>
#include <string>
#include <vector>

#include "trainer/base/json.h"

namespace trainer {

/// How a model did on the validation rows. Each rank collects its own, and they are merged.
struct Results {
  struct ClassCounts {
    int64_t right = 0;  ///< True positives.
    int64_t predicted = 0;
    int64_t expected = 0;
  };
  struct Mistake {
    double weight = 0;  ///< The confidence in the wrong answer, or the size of a regression's error.
    std::string origin;
    std::string text;
    std::string expected;
    std::string predicted;
  };

  std::map<std::string, ClassCounts> classes;
  std::map<std::string, double> thresholds;                         ///< By class, for multi-label models.
  std::map<std::string, std::map<std::string, int64_t>> confusion;  ///< By the expected and the predicted class.
  std::vector<Mistake> mistakes;                                    ///< The top ones by `weight`, descending.
  std::vector<std::pair<double, double>> scores;                    ///< A regression's expected and predicted values.

  /// Whether `add` might keep a mistake of this weight.
  [[nodiscard]] bool has_room_for(double weight) const;
  void add(Mistake mistake);
  void merge(const Results& other);
};

void to_json(Json& json, const Results& results);
void from_json(const Json& json, Results& results);

/// The report's HTML sections for `results`.
[[nodiscard]] std::string results_sections(const Results& results);

}  // namespace trainer
