#include "trainer/training/history.h"

#include <cmath>
#include <format>

namespace trainer {
namespace {

/// As Python prints a `timedelta`.
std::string duration_text(double seconds) {
  const auto minutes = static_cast<int64_t>(seconds / 60);
  return std::format("{}:{:02}:{:09.6f}", minutes / 60, minutes % 60, std::fmod(seconds, 60));
}

}  // namespace

bool History::add(const EpochResult& result) {
  seconds_ += result.seconds;
  metrics_["epoch"] = result.epoch;
  metrics_["training_duration"] = duration_text(seconds_);
  record("training_", result.training);

  bool best = true;
  if (result.validation) {
    record("validation_", *result.validation);
    const double score = score_of(*result.validation);
    best = !best_score_ || std::isnan(*best_score_) || score > *best_score_;
    if (best) best_score_ = score;
    if (best) record("best_validation_", *result.validation);
  }
  if (best) metrics_["best_epoch"] = result.epoch;
  epochs_since_best_ = best ? 0 : epochs_since_best_ + 1;
  return best;
}

void History::record(const std::string& prefix, const Scores& scores) {
  for (const auto& [name, score] : scores) metrics_[prefix + name] = score;
}

double History::score_of(const Scores& validation) const {
  double score = 0;
  for (const SignedMetric& metric : options_.validation_metric) score += metric.sign * validation.at(metric.name);
  return score;
}

}  // namespace trainer
