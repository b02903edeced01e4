#include "trainer/diagnosis/usage_monitor.h"

#include <algorithm>
#include <format>

#include "trainer/diagnosis/parameter_set.h"

namespace trainer {

UsageMonitor::UsageMonitor(Parameters parameters, std::vector<Treatment> treatments, const std::vector<Regex>& allowed,
                           std::optional<Place> strictness)
    : parameters_(std::move(parameters)),
      treatments_(std::move(treatments)),
      had_loss_(parameters_.size()),
      strictness_(std::move(strictness)),
      arrived_(parameters_.size()) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (treatments_[i] == Treatment::pruned) prune(parameters_[i]);
    allowed_.push_back(any_matches(allowed, parameters_[i].name));
    const torch::Tensor& tensor = parameters_[i].tensor;
    if (!tensor.is_floating_point()) continue;
    // The Reducer turns an absent gradient into zeros, so the difference has to be caught on arrival.
    // Only a trainable tensor takes a hook, but it keeps the hook for the day when it is trainable again.
    const bool trainable = tensor.requires_grad();
    hooks_[i] = tensor.set_requires_grad(true).register_hook([this, i](const torch::Tensor& gradient) {
      if (gradient.defined()) arrived_[i] = 1;
    });
    tensor.set_requires_grad(trainable);
  }
}

UsageMonitor::~UsageMonitor() {
  for (const auto& [index, hook] : hooks_) parameters_[index].tensor.remove_hook(hook);
}

bool UsageMonitor::is_active(size_t index) const {
  return treatments_[index] == Treatment::trained || treatments_[index] == Treatment::doubted;
}

std::vector<bool> UsageMonitor::awakened() const {
  std::vector<bool> flags;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    flags.push_back(treatments_[i] == Treatment::dormant && parameters_[i].tensor.requires_grad());
  }
  return flags;
}

void UsageMonitor::reconsider(const std::vector<bool>& chosen, const std::vector<Treatment>& treatments) {
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!chosen[i]) continue;
    treatments_[i] = treatments[i] == Treatment::doubted ? Treatment::doubted : Treatment::frozen;
    had_loss_[i] = false;
  }
}

void UsageMonitor::begin_batch() { std::ranges::fill(arrived_, 0); }

std::vector<bool> UsageMonitor::finish_batch(const std::vector<bool>& members,
                                             const std::function<std::string()>& origin, int64_t step, int rank) const {
  std::vector<bool> reached;
  std::vector<bool> missed;
  std::vector<bool> stray;
  for (size_t i = 0; i < members.size(); ++i) {
    stray.push_back(arrived_[i] != 0 && treatments_[i] == Treatment::unassigned);
    reached.push_back(members[i] && arrived_[i] != 0);
    missed.push_back(members[i] && arrived_[i] == 0 && is_active(i) && !allowed_[i] &&
                     parameters_[i].tensor.requires_grad());
  }
  if (const auto sets = group_by_component(parameters_, stray); !sets.empty()) {
    throw Error(diagnose_unassigned(sets.front()));
  }
  if (!strictness_) return reached;

  std::vector<Diagnostic> errors;
  for (const ParameterSet& set : group_by_component(parameters_, missed)) {
    errors.push_back(
        set.diagnose(Code::unused_parameters,
                     std::format("a batch of step {} gave {} no gradient", step, set.subject()), Severity::error)
            .with_note(std::format("`{}` is false, which forbids that", strictness_->path()))
            .with_note(std::format("the batch, on rank {}, has {}", rank, origin()))
            .with_help(std::format("make it true, or add {} to `trainer.unused_parameters.allow`", set.regexes())));
    errors.back().ranks = {rank};
  }
  if (!errors.empty()) throw Error(std::move(errors));
  return reached;
}

void UsageMonitor::finish_step(const std::vector<bool>& members, const std::vector<bool>& reached, int64_t step,
                               Reporter& reporter) {
  std::vector<bool> surprising(parameters_.size());
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (members[i]) had_loss_[i] = true;
    if (!reached[i] || treatments_[i] == Treatment::pruned) continue;

    surprising[i] = !is_active(i) && !allowed_[i];
    treatments_[i] = Treatment::trained;
  }
  for (const ParameterSet& set : group_by_component(parameters_, surprising)) {
    reporter.diagnose(set.diagnose(
        Code::thawed_parameters, std::format("{} in step {}, with a first gradient", set.clause("thaws", "thaw"), step),
        Severity::note));
  }
}

void UsageMonitor::restore(const Json& state) {
  if (state.at("treatments").size() != parameters_.size()) {
    throw Error(Code::run_changed, "the model has other parameters than it had for the checkpoint");
  }
  state.at("treatments").get_to(treatments_);
  state.at("had_loss").get_to(had_loss_);
}

void UsageMonitor::finish_epoch() const {
  std::vector<bool> doubted;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    doubted.push_back(treatments_[i] == Treatment::doubted && had_loss_[i]);
  }
  std::vector<Diagnostic> errors;
  for (const ParameterSet& set : group_by_component(parameters_, doubted)) {
    errors.push_back(set.diagnose(Code::disconnected_parameters,
                                  set.clause("runs", "run") + ", but got no gradient in a whole epoch", Severity::error)
                         .with_help(std::format(
                             "add its result to the loss, or {} to `trainer.unused_parameters.allow`", set.regexes())));
  }
  if (!errors.empty()) throw Error(std::move(errors));
}

}  // namespace trainer
