#pragma once

#include <memory>

#include "trainer/diagnosis/usage_monitor.h"
#include "trainer/training/corpus.h"

namespace trainer {

/// What the ranks of a job share.
struct Assignment {
  const Config& config;
  const Experiment& experiment;
  const Corpus& corpus;
  PretrainedStore& pretrained;
};

/// One rank's model and what updates it, built, checked and probed: all that comes before step 1.
/// The mistakes that need a built model are thrown together.
struct Learner {
  std::shared_ptr<Model> model;
  std::shared_ptr<Optimizer> optimizer;
  std::shared_ptr<Scheduler> scheduler;  ///< May be null.
  std::unique_ptr<UsageMonitor> usage;
  size_t batches_per_step = 0;  ///< Over all ranks.
  TrainingLength length;

  Learner(const Assignment& assignment, Group& group, Reporter& reporter);
};

/// Gives all ranks rank 0's parameters and buffers.
void broadcast_state(const Model& model, Group& group);

}  // namespace trainer
