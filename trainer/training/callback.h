#pragma once

#include "trainer/io/files.h"
#include "trainer/io/reporter.h"
#include "trainer/models/model.h"

namespace trainer {

/// What a callback can see of the run.
struct TrainingView {
  const Model& model;
  const Path& folder;  ///< Only the primary rank should write there.
  Reporter& reporter;
  bool is_primary = true;
  int64_t epoch = 0;  ///< From 0.
  int64_t step = 0;   ///< The steps taken so far.
};

/// Watches training. Each rank has one, and all get the same values.
class Callback : public Component {
 public:
  static constexpr Kind kKind{"callback"};
  using Factory = FactoryOf<Callback>;

  /// Also when a run is resumed, after `restore`.
  virtual void on_start(const TrainingView& /*view*/) {}
  /// `loss` is the mean over the step's batches.
  virtual void on_step(const TrainingView& /*view*/, double /*loss*/) {}
  /// `metrics` is what `metrics.json` holds.
  virtual void on_epoch(const TrainingView& /*view*/, const Json& /*metrics*/) {}
  virtual void on_end(const TrainingView& /*view*/, const Json& /*metrics*/) {}

  /// Any callback can veto an epoch's validation. The answer must be the same on all ranks.
  [[nodiscard]] virtual bool allows_validation(int64_t /*epoch*/) const { return true; }

  /// What a checkpoint keeps of the primary rank's callback. All ranks get it back.
  [[nodiscard]] virtual Json state() const { return {}; }
  virtual void restore(const Json& /*state*/) {}
};

void register_callbacks(Registry& registry);

}  // namespace trainer
