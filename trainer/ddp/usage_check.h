#pragma once

#include <unordered_map>
#include <vector>

#include "trainer/ddp/finding_log.h"
#include "trainer/ddp/live_probe.h"
#include "trainer/diagnosis/zero_gradients.h"
#include "trainer/engine/control_record.h"

namespace trainer {

/// Decides when a parameter has gone without a gradient, or with a zero one, for long enough to be reported. A GAN's
/// generator correctly gets none in the critic's passes, so optimizer updates are counted as well as steps.
class UsageCheck {
 public:
  /// The vectors have one flag per parameter. All flags are local until the control record ORs them over the ranks.
  struct Votes {
    std::vector<bool> is_optimized;  ///< An optimizer has had several chances to update it.
    std::vector<bool> is_nonzero;    ///< Its gradient is not zero. Only meaningful if `needs_norms`.
    bool has_optimizer = false;
    bool has_updated = false;  ///< Since the last step.
  };

  /// The arguments must outlive this.
  UsageCheck(const ModelView& model, const UsagePolicy& policy, LiveProbe& probe, FindingLog& log);

  /// Called after an optimizer has updated `tensors`, which may belong to any model.
  void note_update(const std::vector<torch::Tensor>& tensors);

  [[nodiscard]] bool needs_norms() const;
  /// `norms` may be empty unless `needs_norms`.
  [[nodiscard]] Votes vote(const std::vector<double>& norms);
  /// A collective.
  void finish_step(const ControlRecord& record, const Votes& votes, Group& group);
  /// Reports the remaining findings when the loop has ended, without a collective.
  void finish();

 private:
  struct Entry {
    int64_t updates = 0;
    int64_t steps = 0;  ///< In which it was trainable on any rank.
    int64_t gradients = 0;
    bool is_traced = false;  ///< The merged traces of all ranks have been checked for it.
    bool is_judged = false;
  };

  void judge_locally(int64_t min_steps_if_unused);
  /// Returns the diagnostics for the `chosen` parameters, which are never judged again.
  [[nodiscard]] std::vector<Diagnostic> judge_some(std::vector<Usage> usage, const std::vector<bool>& chosen);
  void watch_zeros(const ControlRecord& record, const Votes& votes);
  [[nodiscard]] bool has_moved();

  const ModelView& model_;
  const UsagePolicy& policy_;
  LiveProbe& probe_;
  FindingLog& log_;
  ZeroGradientWatch zeros_;
  std::unordered_map<const c10::TensorImpl*, size_t> indices_;
  std::vector<Entry> entries_;
  std::vector<int64_t> checksums_;
  int64_t steps_ = 0;
  int64_t updates_ = 0;
  int64_t watched_updates_ = 0;
  bool has_updated_ = false;
};

}  // namespace trainer
