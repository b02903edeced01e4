#pragma once

#include <limits>

#include "trainer/base/api.h"
#include "trainer/optim/optimizer.h"

namespace trainer {

struct TRAINER_API TrainingLength {
  int64_t epochs = 0;
  int64_t steps_per_epoch = 0;                              ///< Optimizer steps, which all ranks take together.
  int64_t max_steps = std::numeric_limits<int64_t>::max();  ///< It may end the last epoch early.
};

/// Sets the `rate` of the optimizer's groups. It saves no state: a resumed run replays all earlier calls.
class TRAINER_API Scheduler : public Component {
 public:
  static constexpr Kind kKind{"learning rate scheduler"};
  using Factory = FactoryOf<Scheduler, Optimizer&, const TrainingLength&>;

  /// `epoch` counts from 0.
  virtual void begin_epoch(int64_t /*epoch*/) {}
  /// `step` counts from 1, across epochs.
  virtual void before_update(int64_t /*step*/) {}
  /// `score` is the signed `validation_metric`, so higher is better. An epoch that was not validated has none.
  virtual void after_epoch(std::optional<double> /*score*/) {}
  /// Whether it requires validation data.
  [[nodiscard]] virtual bool needs_score() const { return false; }
};

void register_step_schedulers(Registry& registry);
void register_epoch_schedulers(Registry& registry);

}  // namespace trainer
