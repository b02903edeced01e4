#include "trainer/engine/gradient_engine.h"

#include <algorithm>
#include <set>

namespace trainer {
namespace {

std::vector<bool> sparse_flags(const ParameterInfos& parameters) {
  std::vector<bool> flags;
  for (const ParameterInfo& parameter : parameters) flags.push_back(parameter.keeps_sparse_gradient);
  return flags;
}

}  // namespace

GradientEngine::GradientEngine(ModelView model, Group& group, Reporter& reporter, EngineOptions options)
    : model_(std::move(model)),
      options_(std::move(options)),
      group_(group),
      reporter_(reporter),
      tensors_(tensors_of(model_.parameters)),
      registration_(model_),
      usage_(model_.parameters, options_.usage),
      zeros_(model_.parameters, options_.usage),
      forward_state_(model_, options_.buffers, group),
      hooks_(tensors_, sparse_flags(model_.parameters)),
      non_finite_(model_, options_.non_finite, group, reporter) {
  require_dense_parameters(model_);
  if (options_.scales_loss) scaler_.emplace();
  // The `no_grad` parameters are in no phase, so they are not trained even if the model unfreezes them.
  std::vector<bool> fixed;
  for (const ParameterInfo& parameter : model_.parameters) {
    fixed.push_back(options_.usage.no_grad(parameter.name));
    if (fixed.back()) parameter.tensor.set_requires_grad(false);
  }
  for (const PhaseInfo& phase : options_.phases) {
    std::vector<bool> members;
    for (size_t i = 0; i < fixed.size(); ++i) members.push_back(!fixed[i] && phase.trains(model_.parameters[i].name));
    phases_.emplace_back(model_.parameters, std::move(members), group, options_.reducer).reset(usage_);
  }
  if (group.size() > 1 && options_.initial_sync != InitialSync::nothing) synchronize_start();
}

void GradientEngine::synchronize_start() {
  ModelView shared = model_;
  if (options_.initial_sync == InitialSync::parameters) shared.buffers = [] { return NamedTensors(); };
  Inventory inventory = inventory_of(shared);
  inventory.merge(options_.inventory);
  if (auto disagreement = find_disagreement(group_.gather(inventory))) throw Error(std::move(*disagreement));
  broadcast_state(shared, group_);
}

Findings GradientEngine::run_probe(const ProbeData& data) const {
  std::vector<std::vector<bool>> members;
  for (const PhaseReduction& phase : phases_) members.push_back(phase.members());
  return trainer::run_probe(model_, data, {members, options_.norms, options_.usage}, group_);
}

ProbeResult GradientEngine::probe(const ProbeData& data) const {
  ProbeResult result{run_probe(data), {}};
  const Findings& findings = result.findings;
  result.verdict = judge(model_.parameters, findings.usage, options_.usage);
  std::vector<Diagnostic>& diagnostics = result.verdict.diagnostics;
  // An invalid loss is the root cause of all unused parameters, unless an error such as a cut explains that loss.
  if (findings.useless_loss && !has_errors(diagnostics)) diagnostics = {*findings.useless_loss};
  diagnostics.insert(diagnostics.begin(), findings.diagnostics.begin(), findings.diagnostics.end());
  if (group_.size() > 1) {
    std::ranges::move(diagnose_writes(findings.writes, model_, options_.buffers, options_.usage.names),
                      std::back_inserter(diagnostics));
  }
  return result;
}

void GradientEngine::report(const Verdict& verdict) const {
  if (has_errors(verdict.diagnostics)) throw Error(verdict.diagnostics);
  reporter_.diagnose_all(verdict.diagnostics);
}

void GradientEngine::apply(const ProbeResult& probed) {
  report(probed.verdict);
  usage_.apply(probed.verdict.treatments);
  zeros_.take_probe(probed.findings.usage);
  forward_state_.take_probe(probed.findings.writes);
  initializes_ = probed.findings.initializes;
  for (PhaseReduction& phase : phases_) phase.reset(usage_);
}

void GradientEngine::prime(const ForwardPass& first) {
  if (!initializes_) return;
  const GradientStash gradients(tensors_);
  model_.isolate([&] { first(); });
}

void GradientEngine::probe_unfrozen(const std::function<ProbeData()>& data) {
  // A forward pass may have unfrozen a parameter on one rank alone.
  std::vector<bool> unfrozen(tensors_.size());
  std::set<std::string> names;
  for (const Json& flags : group_.gather(usage_.unfrozen())) {
    for (size_t i = 0; i < unfrozen.size(); ++i) {
      if (flags[i] == false) continue;
      unfrozen[i] = true;
      names.insert(model_.parameters[i].name);
    }
  }
  if (names.empty()) return;

  UsagePolicy policy = options_.usage;
  policy.no_grad = [&](const std::string& name) { return !names.contains(name); };  // The others have been judged.
  // The first probe has pruned what is never read.
  if (policy.pretrained == PretrainedPolicy::prune) policy.pretrained = PretrainedPolicy::freeze;
  const Verdict verdict = judge(model_.parameters, run_probe(data()).usage, policy);
  report(verdict);
  usage_.reconsider(unfrozen, verdict.treatments);
}

void GradientEngine::finish_epoch() {
  check_registration();
  usage_.finish_epoch();
  reporter_.diagnose_all(zeros_.finish_epoch());
  non_finite_.begin_epoch();
}

void GradientEngine::check_registration() const {
  if (auto error = registration_.find_additions(model_, options_.usage.self_contained)) throw Error(std::move(*error));
}

void GradientEngine::check_replicas(int64_t step) const {
  check_registration();
  trainer::check_replicas(model_.parameters, step, options_.usage.names, group_);
}

Json GradientEngine::state() const {
  Json orders = Json::array();
  for (const PhaseReduction& phase : phases_) orders.push_back(phase.state());
  Json state = {{"parameters", usage_.state()}, {"reduced", orders}, {"skipped_steps", non_finite_.skipped_in_epoch()}};
  if (scaler_) state["loss_scaler"] = scaler_->state();
  return state;
}

void GradientEngine::restore(const Json& state) {
  usage_.restore(state.at("parameters"));
  for (size_t phase = 0; phase < phases_.size(); ++phase) phases_[phase].restore(state.at("reduced").at(phase));
  non_finite_.begin_epoch(state.at("skipped_steps"));
  // The run may have begun on cards that need no scaling.
  if (scaler_ && state.contains("loss_scaler")) scaler_->restore(state.at("loss_scaler"));
}

}  // namespace trainer
