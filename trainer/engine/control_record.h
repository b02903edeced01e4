#pragma once

#include <optional>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/metrics/metric.h"
#include "trainer/training/train_state.h"

namespace trainer {

/// The control record: what one phase of a step saw, summed over the ranks. Every decision is taken from it, so the
/// ranks cannot disagree.
struct ControlRecord {
  double weight = 0;
  double loss_sum = 0;  ///< Over the batches that had a loss. It is finite only if all of them are.
  double losses = 0;
  double rows = 0;
  double stops = 0;                          ///< The ranks that have been asked to stop.
  double saves = 0;                          ///< Those whose time for a checkpoint has come.
  std::vector<double> forward_seconds = {};  ///< By rank.
  std::vector<bool> reached;                 ///< Which parameters got a gradient.
  std::vector<bool> trainable;               ///< Which could have. An idle rank does not know.

  // Known after the sum, and the same on all ranks.
  double penalty = 0;
  double gradient_norm = 0;                 ///< Before clipping.
  std::vector<double> gradient_norms = {};  ///< The same for each parameter.
  bool skipped = false;

  /// Sets `gradient_norms`, and adds to `loss_sum` and `penalty`, with one wait for the device.
  void measure(const std::vector<torch::Tensor>& parameters, const std::vector<torch::Tensor>& own_losses,
               const std::vector<torch::Tensor>& penalties);
  void sum_over(Group& group);
};

/// A step's loss: the sum over its phases of the batches' mean, with the regularizer's penalty.
[[nodiscard]] double loss_of(const std::vector<ControlRecord>& records);

/// Each rank's resident memory, now and at its peak, under AllenNLP's names.
[[nodiscard]] Scores memory_of_ranks(Group& group);

/// The figures of an epoch so far.
class EpochTotals {
 public:
  explicit EpochTotals(const TrainState& learner) : learner_(learner), phases_(learner.phases.size()) {}

  /// Takes a step's record for each phase.
  void add(const std::vector<ControlRecord>& records);

  /// The sum over the phases of the mean loss, with the regularizer's penalty.
  [[nodiscard]] double loss() const;
  /// "loss", and what else the config asks to be measured.
  [[nodiscard]] Scores scores() const;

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

  const TrainState& learner_;
  std::vector<Sums> phases_;
  double skipped_steps_ = 0;
};

}  // namespace trainer
