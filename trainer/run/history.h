#pragma once

#include <optional>

#include "trainer/experiment/trainer_options.h"

namespace trainer {

struct EpochResult {
  int64_t epoch = 0;  ///< Counted from 0, as in AllenNLP's files.
  Scores training;
  std::optional<Scores> validation;
  double seconds = 0;
};

/// Keeps track of the best weights' epoch, and of the metrics under AllenNLP's names.
class History {
 public:
  explicit History(const TrainerOptions& options) : options_(options) {}

  /// Records a validation during or after `epoch`, and returns whether it is the best so far.
  bool add_validation(const Scores& validation, int64_t epoch);
  /// Returns whether the epoch's last weights are the best. Until there is a validation, the latest always are.
  bool add(const EpochResult& result);
  /// Adds `scores` to the metrics, each as `prefix` and its name.
  void record(const std::string& prefix, const Scores& scores);

  [[nodiscard]] bool should_stop_early() const { return options_.patience && epochs_since_best_ >= *options_.patience; }
  [[nodiscard]] int64_t best_epoch() const { return metrics_.at("best_epoch"); }
  [[nodiscard]] const Json& metrics() const { return metrics_; }
  /// The signed sum that `validation_metric` asks for. Higher is better.
  [[nodiscard]] double score_of(const Scores& validation) const;

  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  const TrainerOptions& options_;
  Json metrics_ = Json::object();
  std::optional<double> best_score_;
  int64_t epochs_since_best_ = 0;
  double seconds_ = 0;
};

}  // namespace trainer
