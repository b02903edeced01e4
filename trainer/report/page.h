#pragma once

#include <array>
#include <map>

#include "trainer/report/outline.h"
#include "trainer/report/results.h"

namespace trainer {

/// The data behind a report. It is stored in checkpoints.
struct RunRecord {
  /// The mean loss over some consecutive steps, and the learning rates of the last one by parameter group.
  struct Point {
    int64_t step = 0;
    double loss = 0;
    std::map<std::string, double> rates;
  };
  struct Epoch {
    std::map<std::string, double> training;
    std::map<std::string, double> validation;
    size_t number = 0;
  };

  Outline outline;
  std::vector<Point> points;
  std::vector<Epoch> epochs;                   ///< Subsampled in a long run.
  std::vector<std::array<double, 3>> seconds;  ///< By rank: data, compute and waiting.
  std::string summary;
  std::optional<Results> results = std::nullopt;  ///< Only after the last epoch, and so in no checkpoint.
};

void to_json(Json& json, const RunRecord& record);
void from_json(const Json& json, RunRecord& record);

/// A complete HTML page that has no script and loads nothing. `status` is a word such as "finished".
[[nodiscard]] std::string report_page(const std::string& title, const std::string& status, RunRecord record,
                                      const std::vector<Diagnostic>& diagnostics);

}  // namespace trainer
