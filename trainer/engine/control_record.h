#pragma once

#include <vector>

#include "trainer/distributed/group.h"

namespace trainer {

/// The counts and flags of one phase of a step, summed over the ranks. Every decision is taken from it, so the ranks
/// cannot disagree.
struct ControlRecord {
  double batches = 0;
  double rows = 0;
  double losses = 0;    ///< The number of batches that had a loss.
  double weight = 0;    ///< The sum of their weights.
  double loss_sum = 0;  ///< Finite only if all the losses are.
  double weighted_loss_sum = 0;
  double stops = 0;                     ///< The ranks that have been asked to stop.
  double saves = 0;                     ///< The ranks on which a checkpoint is due.
  double fallbacks = 0;                 ///< The ranks that needed kernels with second derivatives.
  double new_shapes = 0;                ///< The ranks on which a buffer has changed its shape.
  double late_gradients = 0;            ///< The gradients that grew after their reduction had begun.
  std::vector<double> forward_seconds;  ///< By rank.
  std::vector<bool> reached;            ///< Which parameters got a gradient.
  std::vector<bool> trainable;          ///< Which had `requires_grad` on a rank with a loss.
  std::vector<bool> had_gradient;       ///< Which had a gradient at the reduction, even one of an earlier step.
  std::vector<double> extras;           ///< The caller's values to sum. Equally many on all ranks.

  // Known after the all-reduce, and the same on all ranks.
  double penalty = 0;
  /// The factor that makes the gradients a weighted mean over the batches. It is left to the caller, whose optimizer
  /// may apply it at no cost.
  double gradient_scale = 1;
  double gradient_norm = 0;            ///< The total L2 norm, with that factor applied.
  std::vector<double> gradient_norms;  ///< The same for each parameter.
  bool skipped = false;                ///< The loss or the gradient is not finite, or the scaled one overflowed.

  ControlRecord(size_t parameters, int ranks);

  /// Whether there are gradients for the optimizer.
  [[nodiscard]] bool has_update() const { return weight > 0 && !skipped; }

  void all_reduce(Group& group);
  /// Sums only the losses, if they were read from the device after `all_reduce`.
  void all_reduce_losses(Group& group);
};

/// A step's loss: the sum over its phases of the batches' mean, with the penalty.
[[nodiscard]] double step_loss(const std::vector<ControlRecord>& records);

}  // namespace trainer
