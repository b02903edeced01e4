#pragma once

#include <optional>
#include <vector>

#include "trainer/ddp/finding_log.h"
#include "trainer/ddp/live_probe.h"
#include "trainer/diagnosis/unregistered.h"

namespace trainer {

/// Detects that the replicas have diverged, and finds the cause.
class ReplicaCheck {
 public:
  /// What may explain a difference.
  struct StepInfo {
    bool has_bypass = false;  ///< On any rank.
    bool has_hook = false;
    bool has_joined = false;
  };

  /// The arguments must outlive this.
  ReplicaCheck(const ModelView& model, const ScriptHooks& script, const LiveProbe& probe, FindingLog& log,
               Group& group);

  /// Called after a backward pass that gave the model gradients without a forward pass through the wrapper. That is
  /// harmless as long as no update uses them.
  void note_bypass();
  [[nodiscard]] bool has_bypass() const { return has_bypass_; }
  /// A collective. Called after a reduction in which no rank had joined.
  void finish_step(int64_t step, const StepInfo& info);

 private:
  [[nodiscard]] Diagnostic diagnose_bypass() const;
  [[nodiscard]] bool have_equal_gradients() const;
  void add_cause(Diagnostic& diagnostic, bool has_joined) const;

  const ModelView& model_;
  const ScriptHooks& script_;
  const LiveProbe& probe_;
  FindingLog& log_;
  Group& group_;
  Registration registration_;
  uint64_t consecutive_bypasses_ = 0;
  std::optional<std::vector<int64_t>> checksums_;  ///< Of the parameters, at an earlier one of those bypasses.
  bool has_bypass_ = false;
  bool has_reported_bypass_ = false;
  bool is_settled_ = false;  ///< The same on all ranks.
};

}  // namespace trainer
