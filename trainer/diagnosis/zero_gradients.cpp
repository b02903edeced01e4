#include "trainer/diagnosis/zero_gradients.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "trainer/diagnosis/parameter_set.h"

namespace trainer {
namespace {

constexpr int64_t kUpdatesToJudge = 50;
/// Enough for a warm-up that starts at 0, and then three factors that each get a gradient only once the previous one is
/// nonzero.
constexpr int64_t kLeastUpdatesToJudge = 5;

std::string remedy_for_zeros(const std::string& operation) {
  const auto starts_with_any = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) { return operation.starts_with(name); });
  };
  if (starts_with_any({"round", "floor", "ceil", "trunc", "sign", "sgn"})) {
    return fmt::format("pass the gradient straight through, as in `x + (x.{}() - x).detach()`; ", operation);
  }
  if (starts_with_any({"relu", "clamp", "clip", "hard", "threshold", "tanh", "sigmoid"})) {
    return "all of its units are dead or saturated, so change the scale or the bias of its input; ";
  }
  if (starts_with_any({"linear", "matmul", "mm", "bmm", "addmm", "mul", "conv", "einsum"})) {
    return "the other factor there is zero, and at most one of the two may be initialized to zero; ";
  }
  return "";
}

}  // namespace

ZeroGradientWatch::ZeroGradientWatch(const ParameterInfos& parameters, const UsagePolicy& policy)
    : parameters_(parameters), policy_(policy) {
  for (const ParameterInfo& parameter : parameters) {
    entries_.push_back({.is_settled = policy.allow(parameter.name) || parameter.tensor.numel() == 0});
  }
}

void ZeroGradientWatch::take_probe(const std::vector<Usage>& usage) {
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (usage[i].squared_norms != 0) entries_[i].learns = entries_[i].is_settled = true;
    if (entries_[i].origin.site.empty()) entries_[i].origin = usage[i].zero_origin;
  }
}

bool ZeroGradientWatch::is_waiting_for(const std::vector<bool>& reached) const {
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (reached[i] && !entries_[i].is_settled) return true;
  }
  return false;
}

std::vector<Diagnostic> ZeroGradientWatch::observe(const std::vector<bool>& reached, const std::vector<double>& norms) {
  if (!is_waiting_for(reached)) return {};
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (!reached[i]) continue;
    if (norms[i] == 0) ++entries_[i].zeros;
    if (norms[i] != 0) entries_[i].learns = entries_[i].is_settled = true;
  }
  return judge(kUpdatesToJudge);
}

std::vector<Diagnostic> ZeroGradientWatch::finish_epoch() { return judge(kLeastUpdatesToJudge); }

// Some biases rightly get zero gradients, such as that of attention's keys, or one before a batch normalization.
bool ZeroGradientWatch::has_learning_sibling(size_t index) const {
  const std::string module = module_of(parameters_[index].name);
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].learns && module_of(parameters_[i].name) == module) return true;
  }
  return false;
}

std::vector<Diagnostic> ZeroGradientWatch::judge(int64_t least_updates) {
  std::vector<bool> stuck(entries_.size());
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (entries_[i].is_settled || entries_[i].zeros < least_updates) continue;
    entries_[i].is_settled = true;
    stuck[i] = parameters_[i].tensor.dim() > 1 || !has_learning_sibling(i);
  }
  // One warning for each cause. The last parameter is usually the nearest to it.
  std::vector<Diagnostic> warnings;
  for (size_t last = stuck.size(); last-- > 0;) {
    if (!stuck[last]) continue;
    std::vector<bool> alike(stuck.size());
    for (size_t i = 0; i <= last; ++i) {
      alike[i] = stuck[i] && entries_[i].origin.site == entries_[last].origin.site;
      if (alike[i]) stuck[i] = false;
    }
    warnings.push_back(diagnose(alike, entries_[last]));
  }
  return warnings;
}

Diagnostic ZeroGradientWatch::diagnose(const std::vector<bool>& stuck, const Entry& nearest) const {
  const std::vector<ParameterSet> sets = group_by_component(parameters_, stuck);
  Diagnostic warning = sets.back().diagnose(Code::zero_gradients,
                                            fmt::format("{} gradients of exactly zero in the first {} steps",
                                                        sets.back().clause("has had", "have had"), nearest.zeros),
                                            Severity::warning);
  ParameterSet all = sets.back();
  for (const ParameterSet& other : std::span(sets).first(sets.size() - 1)) {
    warning.with_note(other.clause("has", "have") + " had zero gradients too");
    all.modules.insert(all.modules.end(), other.modules.begin(), other.modules.end());
    for (const ParameterInfo& member : other.members) warning.parameters.push_back(member.name);
  }
  point_at(nearest.origin.span, warning);
  if (!nearest.origin.site.empty()) warning.with_note("the gradient becomes zero at " + nearest.origin.site);
  return warning.with_help(fmt::format("{}if that is intended, add {} to `{}`",
                                       remedy_for_zeros(nearest.origin.operation), all.regexes(), policy_.names.allow));
}

}  // namespace trainer
