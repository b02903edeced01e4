#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "trainer/models/model.h"
#include "trainer/optim/scheduler.h"

namespace trainer {

struct TrainerOptions;

/// An entry of `trainer.phases`.
struct PhaseOptions {
  Place place;
  std::string name;
  std::vector<Regex> parameters;
  std::optional<Spec<Optimizer>> optimizer;
  std::optional<Spec<Scheduler>> learning_rate_scheduler;

  void describe(Fields& field);
};

/// A loss, the parameters that it trains, and what updates them. A step runs each phase in turn on the same batches.
struct Phase {
  std::string name;           ///< Empty for the one phase of a config without `phases`.
  std::vector<bool> members;  ///< A flag for each of the model's parameters.
  std::shared_ptr<Optimizer> optimizer;
  std::shared_ptr<Scheduler> scheduler;  ///< May be null.
};

/// Reports a name that the model lacks, and a regex that matches nothing.
[[nodiscard]] std::vector<Phase> build_phases(const TrainerOptions& options, const Model& model,
                                              const Parameters& parameters, const TrainingLength& length);

}  // namespace trainer
