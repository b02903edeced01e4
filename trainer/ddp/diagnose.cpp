#include "trainer/ddp/diagnose.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include <algorithm>
#include <cmath>

#include "trainer/ddp/non_finite_check.h"
#include "trainer/ddp/replay_scope.h"
#include "trainer/diagnosis/gradient_stash.h"
#include "trainer/diagnosis/random_state.h"
#include "trainer/diagnosis/saved_values.h"
#include "trainer/diagnosis/verdict.h"
#include "trainer/diagnosis/zero_gradients.h"

namespace trainer {
namespace {

constexpr size_t kTrialUpdates = 5;
constexpr double kTrialStep = 1e-3;

SavedValues save_model(const ModelView& model) {
  return SavedValues([&model] {
    NamedTensors state = model.buffers();
    for (const ParameterInfo& parameter : model.parameters) {
      if (parameter.tensor.requires_grad()) state[parameter.name] = parameter.tensor;
    }
    return state;
  });
}

std::optional<Diagnostic> find_first_non_finite(const ModelView& model, const std::vector<ForwardPass>& batches) {
  for (size_t i = 0; i < batches.size(); ++i) {
    if (const auto origin = find_non_finite(model, batches[i])) {
      return diagnose_non_finite(model, *origin, fmt::format("in batch {}", i));
    }
  }
  return std::nullopt;
}

/// Zero gradients are normal until a zero-initialized factor has moved, as in LoRA, so this makes a few trial updates.
std::vector<Diagnostic> find_persistent_zeros(const ModelView& model, const std::vector<ForwardPass>& batches,
                                              const std::vector<Usage>& usage, const UsagePolicy& policy) {
  ZeroGradientWatch zeros(model.parameters, policy);
  zeros.take_probe(usage);
  std::vector<bool> reached;
  for (const Usage& one : usage) reached.push_back(one.gradients > 0);
  for (size_t update = 0; update < kTrialUpdates && zeros.is_waiting_for(reached); ++update) {
    const GradientStash stash(tensors_of(model.parameters));
    const torch::Tensor loss = batches[update % batches.size()]();
    if (loss.defined() && loss.requires_grad()) loss.backward();
    std::ignore = zeros.observe(reached, gradient_norms_of(model.parameters));
    const torch::NoGradGuard no_grad;
    for (size_t i = 0; const torch::Tensor& gradient : stash.received()) {
      if (gradient.defined()) model.parameters[i].tensor.sub_(gradient.sgn(), kTrialStep);
      ++i;
    }
  }
  return zeros.finish_epoch();
}

std::vector<Diagnostic> examine_model(const ModelView& model, const std::vector<ForwardPass>& batches,
                                      const ForwardPass& evaluation, const Exemptions& exemptions) {
  const UsagePolicy policy = script_policy(exemptions);
  const NormFunction norms = foreach_norms;
  Group alone(model.parameters.front().tensor.device());
  const ProbeData data{.training_batches = batches.size(),
                       .batch = [&](size_t index, size_t) { return BatchInfo{.forward = batches[index]}; },
                       .evaluations = {evaluation},
                       .probed_batches = batches.size()};
  Findings findings = run_probe(model, data, {{std::vector(model.parameters.size(), true)}, norms, policy}, alone);

  std::vector<Diagnostic> found = judge(model.parameters, findings.usage, policy).diagnostics;
  if (findings.useless_loss && !has_errors(found)) found = {*findings.useless_loss};
  found.insert(found.begin(), findings.diagnostics.begin(), findings.diagnostics.end());
  std::erase_if(findings.writes,
                [&](const auto& entry) { return !entry.second.from_data || exemptions.is_synchronized(entry.first); });
  for (Diagnostic& write : diagnose_writes(findings.writes, model, BufferPolicy::broadcast, policy.names)) {
    if (write.severity != Severity::note) write.notes = {"each rank writes its own values, so the replicas differ"};
    found.push_back(std::move(write));
  }

  const auto is_finite = [](const Usage& usage) { return std::isfinite(usage.squared_norms); };
  if (!std::ranges::all_of(findings.usage, is_finite)) {
    if (auto non_finite = find_first_non_finite(model, batches)) found.push_back(std::move(*non_finite));
  } else if (!findings.useless_loss) {
    std::ranges::move(find_persistent_zeros(model, batches, findings.usage, policy), std::back_inserter(found));
  }
  return found;
}

}  // namespace

std::vector<Diagnostic> diagnose_model(const ModelView& model, const std::vector<ForwardPass>& batches,
                                       const ForwardPass& evaluation, const Exemptions& exemptions) {
  const ReplayScope replaying;
  const torch::AutoGradMode recording(true);
  const SavedValues saved = save_model(model);
  const RandomState randomness(model.parameters.front().tensor.device());
  const auto restore = [&] {
    saved.restore();
    randomness.restore();
  };
  std::vector<Diagnostic> found;
  try {
    require_dense_parameters(model);
    found = examine_model(model, batches, evaluation, exemptions);
  } catch (const Error& error) {
    found = error.diagnostics();
  } catch (...) {
    restore();
    throw;
  }
  restore();
  std::erase_if(found, [&](const Diagnostic& diagnostic) { return exemptions.ignore.contains(diagnostic.code); });
  for (Diagnostic& diagnostic : found) diagnostic.severity = std::min(diagnostic.severity, Severity::warning);
  return found;
}

}  // namespace trainer
