#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/experiment/callback.h"
#include "trainer/experiment/numerics.h"
#include "trainer/optim/moving_average.h"
#include "trainer/optim/scheduler.h"

namespace trainer {

/// One term of `validation_metric`, such as "-loss".
struct SignedMetric {
  Place place;
  std::string name;
  double sign = 1;
};

/// The `trainer.checkpointer` block.
struct CheckpointOptions {
  std::string type = "default";
  bool save_completed_epochs = true;
  std::optional<double> save_every_num_seconds;
  std::optional<int64_t> save_every_num_batches;
  std::optional<int64_t> keep_most_recent_by_count = 2;

  void describe(Fields& field);
};

/// An entry of `trainer.phases`.
struct PhaseOptions {
  Place place;
  std::string name;
  std::vector<Regex> parameters;
  std::optional<Spec<Optimizer>> optimizer;
  std::optional<Spec<Scheduler>> learning_rate_scheduler;

  void describe(Fields& field);
};

/// The `trainer.unused_parameters` block.
struct UnusedParameterOptions {
  Place place;
  std::string pretrained = "freeze";
  std::vector<Regex> allow;

  void describe(Fields& field);
};

/// The `trainer` block.
struct TrainerOptions {
  Place place;
  std::string type = "gradient_descent";
  int64_t num_epochs = 20;
  std::optional<int64_t> max_steps;
  std::optional<int64_t> patience;
  std::vector<SignedMetric> validation_metric;
  std::optional<int64_t> cuda_device;
  NumericOptions numerics;
  Spec<Optimizer> optimizer;
  std::optional<Spec<Scheduler>> learning_rate_scheduler;
  std::optional<double> grad_norm;  ///< Infinite where the norm is only measured.
  std::optional<double> grad_clipping;
  std::optional<MovingAverage::Options> moving_average;
  std::optional<int64_t> validate_every_num_steps;
  CheckpointOptions checkpointer;
  std::vector<Spec<Callback>> callbacks;
  bool should_log_learning_rate = false;
  int64_t num_gradient_accumulation_steps = 1;
  std::vector<Regex> no_grad;
  UnusedParameterOptions unused_parameters;
  std::vector<PhaseOptions> phases;
  std::string on_non_finite = "stop";
  int64_t max_skipped_steps = 10;

  void describe(Fields& field);
  void check() const;
};

}  // namespace trainer
