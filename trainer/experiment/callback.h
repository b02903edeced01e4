#pragma once

#include "trainer/base/reporter.h"
#include "trainer/io/files.h"
#include "trainer/models/model.h"
#include "trainer/optim/optimizer.h"

namespace trainer {

/// What a callback can see of the run.
struct TRAINER_API TrainingView {
  const Model& model;
  const Path& folder;  ///< Only the primary rank should write there.
  Reporter& reporter;
  bool is_primary = true;
  int64_t epoch = 0;       ///< From 0.
  int64_t step = 0;        ///< The steps taken so far.
  bool validated = false;  ///< In `on_epoch`: whether the validation metrics are this epoch's.
};

/// A phase's optimizer step, before it is applied. The parameters that it will update have gradients.
struct TRAINER_API Update {
  int64_t step = 0;  ///< From 1.
  size_t phase = 0;
  double rows = 0;  ///< Over all ranks.
  const std::vector<Optimizer::Group>& groups;
  double gradient_scale = 1;  ///< The optimizer has yet to multiply the gradients by this.
  double gradient_norm = 0;   ///< Before clipping.
};

/// Hooks in the training loop. Each rank has its own instance, and all get the same values.
class TRAINER_API Callback : public Component {
 public:
  static constexpr Kind kKind{"callback"};
  using Factory = FactoryOf<Callback>;

  /// Also called when a run is resumed, after `restore`.
  virtual void on_start(const TrainingView& /*view*/) {}
  virtual void before_update(const TrainingView& /*view*/, const Update& /*update*/) {}
  /// `loss` is the mean over the step's batches.
  virtual void on_step(const TrainingView& /*view*/, double /*loss*/) {}
  /// `metrics` is what `metrics.json` holds.
  virtual void on_epoch(const TrainingView& /*view*/, const Json& /*metrics*/) {}
  virtual void on_end(const TrainingView& /*view*/, const Json& /*metrics*/) {}

  /// Any callback can veto an epoch's validation. The answer must be the same on all ranks.
  [[nodiscard]] virtual bool allows_validation(int64_t /*epoch*/) const { return true; }

  /// A checkpoint stores the primary rank's state, and `restore` receives it on all ranks.
  [[nodiscard]] virtual Json state() const { return {}; }
  virtual void restore(const Json& /*state*/) {}
};

void register_callbacks(Registry& registry);
void register_tensorboard(Registry& registry);
void register_mlflow(Registry& registry);

}  // namespace trainer
