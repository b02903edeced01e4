#pragma once

#include <memory>

#include "trainer/diagnosis/usage_monitor.h"
#include "trainer/report/outline.h"
#include "trainer/experiment/run_inputs.h"

namespace trainer {

/// Where a batch stands in the run. It decides the batch's randomness.
struct BatchPosition {
  int64_t epoch = 0;
  size_t index = 0;  ///< In the epoch's plan.
  size_t phase = 0;
};

/// One rank's model and what updates it, built, checked and probed: all that comes before step 1.
/// The mistakes that need a built model are thrown together.
struct TrainState {
  const Experiment& experiment;
  torch::Device device;
  std::shared_ptr<Model> model;
  Parameters parameters;                                   ///< Those that had values when the model was built.
  std::vector<std::shared_ptr<Regularizer>> regularizers;  ///< For each parameter; may be null.
  std::vector<Phase> phases;
  std::unique_ptr<UsageMonitor> usage;
  std::optional<MovingAverage> average;
  size_t batches_per_step = 0;  ///< Over all ranks.
  TrainingLength length;
  Outline outline;      ///< As the probe found it.
  std::string summary;  ///< Of the run, in one line.

  /// Delivers a `RunRecord` with the outline to `group`, even if the probe's verdict is then thrown.
  TrainState(RunInputs& inputs, Group& group, Reporter& reporter);

  /// Tells the model and the schedulers.
  void announce_epoch(int64_t epoch) const;
  /// Does that, and probes the parameters that become trainable.
  void begin_epoch(int64_t epoch, const Datasets& data, Group& group, Reporter& reporter) const;

  /// A training pass, which gives the same result on any rank.
  [[nodiscard]] Output forward(const Batch& batch, const BatchPosition& position) const;
};

/// Gives all ranks rank 0's parameters and buffers.
void broadcast_state(const torch::nn::Module& model, Group& group);

}  // namespace trainer
