#include "trainer/ddp/replica_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/replicas.h"

namespace trainer {
namespace {

/// Comparisons are denser at the start, since most causes of divergence act from the first update.
bool is_due_for_comparison(int64_t step) { return step == 3 || step == 10 || step == 30 || step % 100 == 0; }

}  // namespace

ReplicaCheck::ReplicaCheck(const ModelView& model, const ScriptHooks& script, const LiveProbe& probe, FindingLog& log,
                           Group& group)
    : model_(model), script_(script), probe_(probe), log_(log), group_(group), registration_(model) {}

// No collective is safe here, since the other ranks may have no such pass.
void ReplicaCheck::note_bypass() {
  if (group_.size() == 1 || has_reported_bypass_ || log_.ignores(Code::wrapper_bypassed)) return;
  if (!std::exchange(has_bypass_, true)) script_.find_bypass();
  ++consecutive_bypasses_;
  // Compare with exponential backoff, since a script may run nothing but such passes, as for saliency maps.
  if (consecutive_bypasses_ == 1 || !std::has_single_bit(consecutive_bypasses_ - 1)) return;
  const auto earlier = std::exchange(checksums_, checksums_of(model_.parameters, group_.device()));
  if (!earlier || earlier == checksums_) return;
  has_reported_bypass_ = true;
  log_.diagnose_locally(diagnose_bypass().with_note("each rank therefore trains a separate model"));
}

Diagnostic ReplicaCheck::diagnose_bypass() const {
  Diagnostic diagnostic = model_.diagnose(Code::wrapper_bypassed,
                                          "a forward pass bypasses the wrapper, and its gradients are not averaged");
  point_at(script_.where(), diagnostic);
  point_at(script_.find_bypass(), diagnostic);
  return diagnostic.with_help("call the wrapper, and not its `.module`; reach other methods through `forward`");
}

void ReplicaCheck::finish_step(int64_t step, const StepInfo& info) {
  consecutive_bypasses_ = 0;
  checksums_.reset();
  if (!is_due_for_comparison(step)) return;
  if (auto addition = registration_.find_additions(model_, /*and_buffers=*/false)) {
    addition->message = "the model has parameters that it did not have when it was wrapped";
    addition->notes = {fmt::format("the gradients of {} are not averaged", quote_all(addition->parameters, 3))};
    log_.diagnose_locally(addition->with_help("finish changing the model before you wrap it"));
  }
  if (is_settled_ || log_.ignores(Code::replicas_differ)) return;
  std::optional<Diagnostic> difference = find_replica_difference(model_.parameters, step - 1, group_);
  if (!difference) return;
  is_settled_ = true;
  if (info.has_hook && !have_equal_gradients()) return;  // As in local SGD.
  if (info.has_bypass) {
    log_.diagnose_locally(diagnose_bypass().with_note(difference->message));
    return;
  }
  add_cause(*difference, info.has_joined);
  log_.diagnose(*difference);
}

bool ReplicaCheck::have_equal_gradients() const {
  ParameterInfos gradients;
  for (const ParameterInfo& parameter : model_.parameters) {
    const torch::Tensor& gradient = parameter.tensor.grad();
    gradients.push_back({parameter.name, gradient.defined() ? gradient : torch::empty({0})});
  }
  return !find_replica_difference(gradients, 0, group_);
}

void ReplicaCheck::add_cause(Diagnostic& diagnostic, bool has_joined) const {
  const auto is_written = [&](const std::string& name) { return probe_.findings().writes.contains(name); };
  if (std::ranges::any_of(diagnostic.parameters, is_written)) {
    diagnostic.with_note("the forward pass writes to it, from each rank's own batch")
        .with_help("write to it after the optimizer's step, identically on all ranks; or make it a buffer");
  } else if (has_joined) {
    diagnostic.with_note("a rank that has joined makes no updates, so its optimizer and schedule have fallen behind")
        .with_help("give all ranks the same number of batches, or copy the optimizer's state after `join`");
  } else {
    diagnostic.with_note("all ranks had the same gradients, so their updates differ, or something else writes to it")
        .with_help("load, clip, skip and schedule identically on all ranks: no decision may depend on one rank's loss");
  }
}

}  // namespace trainer
