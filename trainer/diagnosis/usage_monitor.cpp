#include "trainer/diagnosis/usage_monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "trainer/diagnosis/pruning.h"

namespace trainer {
namespace {

/// As checkpoints store them.
constexpr auto kTreatmentNames = std::to_array<std::pair<Treatment, std::string_view>>({
    {Treatment::trained, "trained"},
    {Treatment::suspect, "suspect"},
    {Treatment::frozen, "frozen"},
    {Treatment::dormant, "dormant"},
    {Treatment::unassigned, "unassigned"},
    {Treatment::fixed, "fixed"},
    {Treatment::pruned, "pruned"},
});

std::string_view treatment_name(Treatment treatment) {
  return std::ranges::find(kTreatmentNames, treatment, [](const auto& entry) { return entry.first; })->second;
}

Treatment treatment_named(const std::string& name) {
  for (const auto& [treatment, known] : kTreatmentNames) {
    if (known == name) return treatment;
  }
  throw Error(Code::invalid_checkpoint, fmt::format("the checkpoint has the unknown treatment `{}`", name));
}

}  // namespace

UsageMonitor::UsageMonitor(const ParameterInfos& parameters, const UsagePolicy& policy)
    : parameters_(parameters), policy_(policy), had_loss_(parameters.size()) {
  for (const ParameterInfo& parameter : parameters) {
    const Treatment unprobed = parameter.tensor.requires_grad() ? Treatment::trained : Treatment::dormant;
    treatments_.push_back(policy.no_grad(parameter.name) ? Treatment::fixed : unprobed);
    allowed_.push_back(policy.allow(parameter.name));
  }
}

void UsageMonitor::apply(const std::vector<Treatment>& treatments) {
  treatments_ = treatments;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (treatments_[i] == Treatment::pruned) prune(parameters_[i].tensor, parameters_[i].name);
  }
}

bool UsageMonitor::is_active(size_t index) const {
  return treatments_[index] == Treatment::trained || treatments_[index] == Treatment::suspect;
}

std::vector<bool> UsageMonitor::unfrozen() const {
  std::vector<bool> flags;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    flags.push_back(treatments_[i] == Treatment::dormant && parameters_[i].tensor.requires_grad());
  }
  return flags;
}

void UsageMonitor::reconsider(const std::vector<bool>& chosen, const std::vector<Treatment>& treatments) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!chosen[i]) continue;
    treatments_[i] = treatments[i] == Treatment::suspect ? Treatment::suspect : Treatment::frozen;
    had_loss_[i] = false;
  }
}

void UsageMonitor::check_batch(const std::vector<bool>& members, const std::vector<bool>& arrived,
                               const BatchInfo& batch, int64_t step, int rank) const {
  std::vector<bool> missed;
  std::vector<bool> stray;
  for (size_t i = 0; i < members.size(); ++i) {
    stray.push_back(arrived[i] && treatments_[i] == Treatment::unassigned);
    missed.push_back(members[i] && !arrived[i] && is_active(i) && !allowed_[i] &&
                     parameters_[i].tensor.requires_grad());
  }
  if (const auto sets = group_by_component(parameters_, stray); !sets.empty()) {
    throw Error(diagnose_unassigned(sets.front(), policy_.names));
  }
  if (policy_.find_unused_parameters) return;

  std::vector<Diagnostic> errors;
  for (const ParameterSet& set : group_by_component(parameters_, missed)) {
    Diagnostic& error = errors.emplace_back(
        set.diagnose(Code::unused_parameters,
                     fmt::format("a batch of step {} gave {} no gradient", step, set.subject()), Severity::error)
            .with_note(fmt::format("`{}` is false, which forbids that", policy_.names.find_unused_parameters))
            .with_help(fmt::format("set it to true, or add {} to `{}`", set.regexes(), policy_.names.allow)));
    error.with_note(batch.origin ? fmt::format("the batch, on rank {}, has {}", rank, batch.origin())
                                 : fmt::format("the batch is on rank {}", rank));
    error.ranks = {rank};
  }
  if (!errors.empty()) throw Error(std::move(errors));
}

void UsageMonitor::finish_step(const std::vector<bool>& members, const std::vector<bool>& reached, int64_t step,
                               Reporter& reporter) {
  std::vector<bool> thawed(parameters_.size());
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (members[i]) had_loss_[i] = true;
    if (!reached[i] || treatments_[i] == Treatment::pruned) continue;

    thawed[i] = !is_active(i) && !allowed_[i];
    treatments_[i] = Treatment::trained;
  }
  for (const ParameterSet& set : group_by_component(parameters_, thawed)) {
    reporter.diagnose(set.diagnose(
        Code::thawed_parameters, fmt::format("{} in step {}, with a first gradient", set.clause("thaws", "thaw"), step),
        Severity::note));
  }
}

Json UsageMonitor::state() const {
  Json state = Json::object();
  for (size_t i = 0; i < parameters_.size(); ++i) {
    state[parameters_[i].name] = {{"treatment", treatment_name(treatments_[i])}, {"had_loss", had_loss_[i]}};
  }
  return state;
}

void UsageMonitor::restore(const Json& state) {
  const auto is_stored = [&](const ParameterInfo& parameter) { return state.contains(parameter.name); };
  if (state.size() != parameters_.size() || !std::ranges::all_of(parameters_, is_stored)) {
    throw Error(Code::run_changed, "the model's parameters differ from those of the checkpoint");
  }
  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Json& stored = state.at(parameters_[i].name);
    treatments_[i] = treatment_named(stored.at("treatment"));
    had_loss_[i] = stored.at("had_loss").get<bool>();
  }
}

void UsageMonitor::finish_epoch() const {
  std::vector<bool> suspect;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    suspect.push_back(treatments_[i] == Treatment::suspect && had_loss_[i]);
  }
  std::vector<Diagnostic> errors;
  for (const ParameterSet& set : group_by_component(parameters_, suspect)) {
    errors.push_back(set.diagnose(Code::disconnected_parameters,
                                  set.clause("runs", "run") + ", but got no gradient in a whole epoch", Severity::error)
                         .with_help(fmt::format("add its result to the loss, or add {} to `{}`", set.regexes(),
                                                policy_.names.allow)));
  }
  if (!errors.empty()) throw Error(std::move(errors));
}

}  // namespace trainer
