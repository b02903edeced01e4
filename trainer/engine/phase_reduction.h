#pragma once

#include <memory>
#include <vector>

#include "trainer/diagnosis/usage_monitor.h"
#include "trainer/distributed/gradient_reducer.h"

namespace trainer {

/// Which of a phase's parameters are reduced, and their reducer. A frozen parameter is added when it thaws, and none is
/// ever removed. Each `std::vector<bool>` has a flag for each of the model's parameters.
class PhaseReduction {
 public:
  /// `parameters`, `group` and `options` must outlive this.
  PhaseReduction(const ParameterInfos& parameters, std::vector<bool> members, Group& group,
                 const ReducerOptions& options);

  [[nodiscard]] const std::vector<bool>& members() const { return members_; }
  [[nodiscard]] const std::vector<bool>& reduced() const { return reduced_; }
  /// Its buckets are allocated at the first call.
  GradientReducer& reducer();

  /// Rebuilds the reducer at its next use, with the same parameters.
  void discard_reducer() { reducer_.reset(); }

  /// Resets the reduced parameters to the phase's active members.
  void reset(const UsageMonitor& usage);
  /// Averages the gradients of the active parameters that were `reached` but not reduced, and adds them to the reducer.
  /// Returns whether there were any.
  bool admit(const std::vector<bool>& reached, const UsageMonitor& usage);

  /// The parameters' names in the order in which they were added, which decides the buckets and so the order of
  /// summation.
  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  void clear();
  std::vector<torch::Tensor> append(const std::vector<bool>& candidates, const UsageMonitor& usage);

  const ParameterInfos& parameters_;
  std::vector<bool> members_;
  Group& group_;
  const ReducerOptions& options_;
  std::vector<bool> reduced_;
  std::vector<size_t> order_;
  std::unique_ptr<GradientReducer> reducer_;
};

}  // namespace trainer
