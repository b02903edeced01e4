#pragma once

#include <vector>

#include "trainer/diagnosis/probe.h"
#include "trainer/diagnosis/usage_policy.h"

namespace trainer {

/// Finds the parameters whose gradients are defined, but stay exactly zero. That is normal for a few steps: in LoRA and
/// ReZero, one factor's gradient is zero until the other factor has been updated.
class ZeroGradientWatch {
 public:
  /// The arguments must outlive this.
  ZeroGradientWatch(const ParameterInfos& parameters, const UsagePolicy& policy);

  void take_probe(const std::vector<Usage>& usage);
  /// Whether any of the `reached` parameters has yet to show a gradient that is not zero.
  [[nodiscard]] bool is_waiting_for(const std::vector<bool>& reached) const;
  /// Takes the norms of an update's gradients, and returns the warnings that are due.
  [[nodiscard]] std::vector<Diagnostic> observe(const std::vector<bool>& reached, const std::vector<double>& norms);
  /// A whole epoch is evidence enough, even if it is short.
  [[nodiscard]] std::vector<Diagnostic> finish_epoch();

 private:
  struct Entry {
    bool learns = false;
    bool is_settled = false;  ///< It learns, has been reported, or may go without a gradient.
    int64_t zeros = 0;
    ZeroOrigin origin = {};
  };

  [[nodiscard]] std::vector<Diagnostic> judge(int64_t least_updates);
  [[nodiscard]] Diagnostic diagnose(const std::vector<bool>& stuck, const Entry& nearest) const;
  [[nodiscard]] bool has_learning_sibling(size_t index) const;

  const ParameterInfos& parameters_;
  const UsagePolicy& policy_;
  std::vector<Entry> entries_;
};

}  // namespace trainer
