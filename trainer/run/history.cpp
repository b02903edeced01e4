#include "trainer/run/history.h"

#include <fmt/format.h>

#include <cmath>

namespace trainer {
namespace {

/// As Python prints a `timedelta`.
std::string duration_text(double seconds) {
  const auto minutes = static_cast<int64_t>(seconds / 60);
  return fmt::format("{}:{:02}:{:09.6f}", minutes / 60, minutes % 60, std::fmod(seconds, 60));
}

}  // namespace

bool History::add_validation(const Scores& validation, int64_t epoch) {
  record("validation_", validation);
  const double score = score_of(validation);
  if (best_score_ && !std::isnan(*best_score_) && !(score > *best_score_)) return false;
  best_score_ = score;
  record("best_validation_", validation);
  metrics_["best_epoch"] = epoch;
  return true;
}

bool History::add(const EpochResult& result) {
  seconds_ += result.seconds;
  metrics_["epoch"] = result.epoch;
  metrics_["training_duration"] = duration_text(seconds_);
  record("training_", result.training);

  const bool best = result.validation ? add_validation(*result.validation, result.epoch) : !best_score_;
  if (best) metrics_["best_epoch"] = result.epoch;
  if (result.validation) ++epochs_since_best_;
  if (best_epoch() == result.epoch) epochs_since_best_ = 0;
  return best;
}

Json History::state() const {
  return {{"metrics", metrics_},
          {"best_score", best_score_ ? Json(*best_score_) : Json()},
          {"epochs_since_best", epochs_since_best_},
          {"seconds", seconds_}};
}

void History::restore(const Json& state) {
  metrics_ = state.at("metrics");
  if (!state.at("best_score").is_null()) best_score_ = state.at("best_score").get<double>();
  epochs_since_best_ = state.at("epochs_since_best");
  seconds_ = state.at("seconds");
}

void History::record(const std::string& prefix, const Scores& scores) {
  for (const auto& [name, score] : scores) metrics_[prefix + name] = score;
}

double History::score_of(const Scores& validation) const {
  double score = 0;
  for (const SignedMetric& metric : options_.validation_metric) {
    if (!validation.contains(metric.name)) {
      throw Error(metric.place.diagnose(Code::unknown_metric, "this validation has no metric `" + metric.name + "`"));
    }
    score += metric.sign * validation.at(metric.name);
  }
  return score;
}

}  // namespace trainer
