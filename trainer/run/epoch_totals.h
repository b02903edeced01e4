#pragma once

#include <vector>

#include "trainer/engine/control_record.h"
#include "trainer/run/report_recorder.h"

namespace trainer {

/// The running totals of an epoch's losses, gradient norms and skipped steps.
class EpochTotals {
 public:
  EpochTotals(const TrainerOptions& options, bool regularized)
      : options_(options), regularized_(regularized), phases_(std::max<size_t>(1, options.phases.size())) {}

  /// Takes a step's record for each phase.
  void add(const std::vector<ControlRecord>& records);

  /// The sum over the phases of the mean loss, with the regularizer's penalty.
  [[nodiscard]] double loss() const;
  /// "loss", and what else the config asks to be measured. `loss_scale` is the engine's.
  [[nodiscard]] Scores scores(const std::vector<LearningRate>& rates, std::optional<double> loss_scale) const;

  void clear();
  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  struct Sums {
    double loss = 0;
    double penalty = 0;
    double losses = 0;
    double gradient_norm = 0;
    double updates = 0;
  };

  const TrainerOptions& options_;
  bool regularized_;
  std::vector<Sums> phases_;
  double skipped_steps_ = 0;
};

}  // namespace trainer
