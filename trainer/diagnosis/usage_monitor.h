#pragma once

#include <vector>

#include "trainer/base/reporter.h"
#include "trainer/diagnosis/verdict.h"

namespace trainer {

/// Follows which parameters get gradients during training, since a probe cannot prove that one never will.
/// Each `std::vector<bool>` has a flag for each parameter.
class UsageMonitor {
 public:
  /// Until a verdict is applied, all that is trainable counts as trained. The arguments must outlive this.
  UsageMonitor(const ParameterInfos& parameters, const UsagePolicy& policy);

  /// Takes the treatments of a probe's verdict, and prunes what they say.
  void apply(const std::vector<Treatment>& treatments);

  /// Whether a parameter is neither frozen nor pruned.
  [[nodiscard]] bool is_active(size_t index) const;

  /// The dormant parameters that the model has made trainable.
  [[nodiscard]] std::vector<bool> unfrozen() const;
  /// Takes the `treatments` of those that are `chosen`. They stay frozen until their first gradient.
  void reconsider(const std::vector<bool>& chosen, const std::vector<Treatment>& treatments);

  /// After the backward pass of a batch with a loss, in which gradients have `arrived`. It is an error if a parameter
  /// in no phase got one, or if one of the phase's `members` got none although the policy forbids that.
  void check_batch(const std::vector<bool>& members, const std::vector<bool>& arrived, const BatchInfo& batch,
                   int64_t step, int rank) const;

  /// After a phase with a loss: thaws the frozen ones among the `members` that any rank's batches have `reached`.
  /// That includes those which were not trainable at first.
  void finish_step(const std::vector<bool>& members, const std::vector<bool>& reached, int64_t step,
                   Reporter& reporter);

  /// A suspect parameter that has had no gradient from its losses so far is an error.
  void finish_epoch() const;

  /// For a checkpoint, by the parameters' names. `restore` does not prune, so `apply` must have done that.
  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  const ParameterInfos& parameters_;
  const UsagePolicy& policy_;
  std::vector<Treatment> treatments_;
  std::vector<bool> allowed_;
  std::vector<bool> had_loss_;
};

}  // namespace trainer
