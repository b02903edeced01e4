#include "trainer/ddp/usage_check.h"

#include <algorithm>

#include "trainer/diagnosis/replicas.h"
#include "trainer/diagnosis/verdict.h"

namespace trainer {
namespace {

constexpr int64_t kUpdatesToJudgeCut = 2;
constexpr int64_t kStepsToJudgeCut = 3;
/// For a script that updates without an optimizer. It allows for a GAN with several critic steps per generator step.
constexpr int64_t kStepsWithoutOptimizer = 12;
/// An unused parameter is weaker evidence than a cut gradient: it may be a rarely routed expert or another task's head.
constexpr int64_t kStepsToJudgeUnused = 20;
/// Late enough that zero-initialized factors have moved, and early enough for a short run.
constexpr int64_t kUpdatesToTraceZeros = 4;

}  // namespace

UsageCheck::UsageCheck(const ModelView& model, const UsagePolicy& policy, LiveProbe& probe, FindingLog& log)
    : model_(model),
      policy_(policy),
      probe_(probe),
      log_(log),
      zeros_(model.parameters, policy),
      entries_(model.parameters.size()) {
  for (size_t i = 0; i < entries_.size(); ++i) indices_[model.parameters[i].tensor.unsafeGetTensorImpl()] = i;
}

void UsageCheck::note_update(const std::vector<torch::Tensor>& tensors) {
  bool is_ours = false;
  for (const torch::Tensor& tensor : tensors) {
    const auto found = indices_.find(tensor.unsafeGetTensorImpl());
    if (found == indices_.end() || !tensor.requires_grad()) continue;
    ++entries_[found->second].updates;
    is_ours = true;
  }
  if (!is_ours) return;
  has_updated_ = true;
  // If the loss is detached from the entire model, there are updates but no steps.
  if (++updates_ == kStepsToJudgeCut && steps_ == 0) judge_locally(kStepsToJudgeUnused);
}

bool UsageCheck::needs_norms() const {
  if (log_.ignores(Code::zero_gradients)) return false;
  std::vector<bool> with_gradient;
  for (const ParameterInfo& parameter : model_.parameters) with_gradient.push_back(parameter.tensor.grad().defined());
  return zeros_.is_waiting_for(with_gradient);
}

UsageCheck::Votes UsageCheck::vote(const std::vector<double>& norms) {
  Votes votes{{}, {}, updates_ > 0, std::exchange(has_updated_, false)};
  for (size_t i = 0; i < entries_.size(); ++i) {
    votes.is_optimized.push_back(entries_[i].updates >= kUpdatesToJudgeCut);
    votes.is_nonzero.push_back(!norms.empty() && norms[i] != 0);
  }
  return votes;
}

void UsageCheck::finish_step(const ControlRecord& record, const Votes& votes, Group& group) {
  ++steps_;
  watch_zeros(record, votes);
  std::vector<bool> is_due(entries_.size());
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    entry.steps += record.trainable[i] || record.reached[i] ? 1 : 0;
    entry.gradients += record.reached[i] ? 1 : 0;
    if (entry.is_judged || entry.gradients == entry.steps) continue;
    // A parameter that is in no optimizer is not meant to learn.
    const bool should_learn = votes.has_optimizer ? votes.is_optimized[i] : entry.steps >= kStepsWithoutOptimizer;
    const bool is_early = entry.gradients == 0 && !entry.is_traced && entry.steps >= kStepsToJudgeCut;
    is_due[i] = should_learn && (is_early || entry.steps >= kStepsToJudgeUnused);
    // A parameter that only some batches use gets its note at one fixed step, not whenever a batch skips it.
    if (entry.gradients > 0 && steps_ != kStepsToJudgeUnused) is_due[i] = false;
  }
  if (std::ranges::count(is_due, true) == 0) return;

  const std::vector<Usage> usage = Findings{probe_.findings().usage}.merged(group).usage;
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (!is_due[i]) continue;
    entries_[i].is_traced = true;
    is_due[i] = entries_[i].steps >= kStepsToJudgeUnused || usage[i].reaches_loss || model_.parameters[i].pretrained;
  }
  log_.diagnose_all(judge_some(usage, is_due));
}

std::vector<Diagnostic> UsageCheck::judge_some(std::vector<Usage> usage, const std::vector<bool>& chosen) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    entry.is_judged = entry.is_judged || chosen[i];
    usage[i].trainable = chosen[i];
    usage[i].in_a_phase = true;
    usage[i].losses = std::max<int64_t>(entry.steps, 1);
    usage[i].gradients = entry.gradients;
  }
  return judge(model_.parameters, usage, policy_).diagnostics;
}

void UsageCheck::judge_locally(int64_t min_steps_if_unused) {
  probe_.catch_up();
  const std::vector<Usage>& usage = probe_.findings().usage;
  std::vector<bool> chosen;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    const bool should_learn = updates_ == 0 ? entry.steps > 0 : entry.updates > 0;
    const bool has_none = entry.gradients == 0 && usage[i].gradients == 0 && usage[i].losses > 0;
    const bool is_certain = usage[i].reaches_loss || (model_.parameters[i].pretrained && entry.steps > 0);
    chosen.push_back(!entry.is_judged && should_learn && has_none &&
                     (is_certain || entry.steps >= min_steps_if_unused));
  }
  for (const Diagnostic& diagnostic : judge_some(usage, chosen)) log_.diagnose_locally(diagnostic);
}

// Steps between two updates do not count, since a factor that starts at zero moves only with an update.
void UsageCheck::watch_zeros(const ControlRecord& record, const Votes& votes) {
  if (log_.ignores(Code::zero_gradients) || !zeros_.is_waiting_for(record.reached)) return;
  const bool counts = votes.has_updated || steps_ == 1 || (!votes.has_optimizer && has_moved());
  std::vector<bool> observed;
  std::vector<double> norms;
  for (size_t i = 0; i < entries_.size(); ++i) {
    observed.push_back(record.reached[i] && (votes.is_nonzero[i] || counts));
    norms.push_back(votes.is_nonzero[i] ? 1 : 0);
  }
  zeros_.take_probe(probe_.findings().usage);
  log_.diagnose_all(zeros_.observe(observed, norms));
  if (counts && ++watched_updates_ == kUpdatesToTraceZeros && zeros_.is_waiting_for(record.reached)) {
    probe_.request_zero_origins();
  }
}

// Detects the updates of a script that uses no optimizer.
bool UsageCheck::has_moved() {
  const std::vector<int64_t> before = std::exchange(checksums_, checksums_of(model_.parameters, torch::kCPU));
  return before != checksums_;
}

void UsageCheck::finish() {
  judge_locally(kStepsToJudgeCut);
  zeros_.take_probe(probe_.findings().usage);
  for (const Diagnostic& diagnostic : zeros_.finish_epoch()) log_.diagnose_locally(diagnostic);
}

}  // namespace trainer
