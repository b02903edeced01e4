#pragma once

#include <vector>

#include "trainer/ddp/finding_log.h"
#include "trainer/diagnosis/replay.h"

namespace trainer {

/// Each parameter's gradient norm (0 without a gradient), with one host synchronization. Gradients may be sparse, and
/// on any device.
[[nodiscard]] std::vector<double> gradient_norms_of(const ParameterInfos& parameters);

/// The `non-finite` diagnostic, pointing at `origin`. `when` is a phrase such as "in step 3".
[[nodiscard]] Diagnostic diagnose_non_finite(const ModelView& model, const NonFiniteOrigin& origin,
                                             const std::string& when);

/// Reports the first NaN or infinity in the gradients, other than the overflows that a loss scaler expects.
class NonFiniteCheck {
 public:
  /// The arguments must outlive this.
  NonFiniteCheck(const ModelView& model, const ScriptHooks& script, FindingLog& log, Group& group)
      : model_(model), script_(script), log_(log), group_(group) {}

  [[nodiscard]] bool is_on() const { return !is_settled_ && !log_.ignores(Code::non_finite); }
  void note_outputs(const std::vector<torch::Tensor>& outputs);
  /// Whether this rank has a non-finite gradient. The values are checked too, since a norm can overflow by itself.
  [[nodiscard]] bool vote(const std::vector<double>& norms) const;

  struct StepInfo {
    bool is_non_finite = false;  ///< On any rank.
    bool uses_float16 = false;   ///< On any rank.
    bool can_replay = true;      ///< On all ranks, since a forward pass may have collectives.
  };

  /// A collective.
  void finish_step(int64_t step, const StepInfo& info);

 private:
  [[nodiscard]] bool has_bad_outputs(const std::vector<torch::Tensor>& outputs) const;
  /// Returns this rank's diagnostic, `false` if all values are finite, or null if the calls cannot be replayed.
  [[nodiscard]] Json replay(int64_t step) const;

  const ModelView& model_;
  const ScriptHooks& script_;
  FindingLog& log_;
  Group& group_;
  std::vector<torch::Tensor> outputs_;  ///< The step's most recent small outputs, detached.
  int64_t consecutive_bad_steps_ = 0;
  bool is_settled_ = false;
};

}  // namespace trainer
