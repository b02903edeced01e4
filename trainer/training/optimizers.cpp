#include "trainer/training/optimizers.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/engine/gradients.h"

namespace trainer {
namespace {

void check_phases(const TrainerOptions& options, const Model& model, const Parameters& parameters) {
  const std::vector<std::string> known = model.phases();
  if (options.phases.empty() && !known.empty()) {
    options.place.report((options.place / "phases")
                             .diagnose(Code::missing_key, "the model has several losses, so `trainer` needs `phases`")
                             .with_note("its phases: " + quote_all(known)));
  }
  for (const PhaseOptions& phase : options.phases) {
    for (const Regex& regex : phase.parameters) check_matches(regex, parameters);
    if (std::ranges::count(known, phase.name) > 0) continue;
    phase.place.report((phase.place / "name")
                           .diagnose(Code::unknown_phase, fmt::format("the model has no phase `{}`", phase.name))
                           .with_help(suggest(phase.name, known, "phases")));
  }
}

std::string slot_prefix(size_t phase, const Parameter& parameter) {
  return fmt::format("optimizer/{}/{}/", phase, parameter.name);
}

}  // namespace

Optimizers::Optimizers(const TrainerOptions& options, const Model& model, Parameters parameters,
                       const TrainingLength& length)
    : options_(options), parameters_(std::move(parameters)), regularizers_(model.regularizer().assign(parameters_)) {
  for (const Regex& regex : options.no_grad) check_matches(regex, parameters_);
  check_phases(options, model, parameters_);
  std::vector<bool> was_trainable;
  for (const Parameter& parameter : parameters_) was_trainable.push_back(parameter.tensor.requires_grad());

  if (options.phases.empty()) add_phase({}, length);
  for (const PhaseOptions& own : options.phases) add_phase(own, length);

  for (size_t i = 0; i < parameters_.size(); ++i) {
    const Parameter& parameter = parameters_[i];
    const bool frozen_by_group = was_trainable[i] && !parameter.tensor.requires_grad();
    if (frozen_by_group || any_matches(options.no_grad, parameter.name)) fixed_.insert(parameter.name);
  }
}

void Optimizers::add_phase(const PhaseOptions& own, const TrainingLength& length) {
  Parameters members = parameters_;
  std::erase_if(members, [&](const Parameter& parameter) { return !any_matches(own.parameters, parameter.name); });
  // The trainer's optimizer has groups for the entire model, but updates only the members: the rest have no gradient.
  Phase& phase = phases_.emplace_back(
      own.name, own.optimizer ? own.optimizer->build(members) : options_.optimizer.build(parameters_), nullptr,
      own.parameters);
  if (const auto& scheduler =
          own.learning_rate_scheduler ? own.learning_rate_scheduler : options_.learning_rate_scheduler) {
    phase.scheduler = scheduler->build(*phase.optimizer, length);
  }
}

void Optimizers::shard(Group& group, const std::vector<bool>& is_active) {
  for (Phase& phase : phases_) {
    std::set<const void*> learning;
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const Parameter& parameter = parameters_[i];
      const bool is_member = phase.members.empty() || any_matches(phase.members, parameter.name);
      if (is_member && is_active[i] && parameter.tensor.requires_grad()) {
        learning.insert(parameter.tensor.unsafeGetTensorImpl());
      }
    }
    phase.shards = std::make_unique<ShardedOptimizer>(*phase.optimizer, group, [&](const torch::Tensor& parameter) {
      return learning.contains(parameter.unsafeGetTensorImpl());
    });
  }
}

void Optimizers::check_without_validation() const {
  for (const Phase& phase : phases_) {
    if (!phase.scheduler || !phase.scheduler->needs_score()) continue;
    const Place& place = phase.scheduler->place();
    place.report(place.diagnose(Code::missing_key, "this scheduler needs `validation_data_path`"));
  }
}

std::vector<LearningRate> Optimizers::learning_rates() const {
  std::vector<LearningRate> rates;
  for (const Phase& phase : phases_) {
    const std::vector<Optimizer::Group>& groups = phase.optimizer->groups();
    for (size_t group = 0; group < groups.size(); ++group) {
      if (!groups[group].parameters.empty()) rates.push_back({phase.name, group, groups[group].rate});
    }
  }
  return rates;
}

std::vector<torch::Tensor> Optimizers::add_penalties(const std::vector<bool>& chosen) const {
  std::vector<torch::Tensor> penalties;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (!regularizers_[i] || !chosen[i]) continue;
    // Through an alias, so that no hook of the parameter fires.
    const torch::Tensor& parameter = parameters_[i].tensor;
    const torch::Tensor values = parameter.detach().set_requires_grad(true);
    values.mutable_grad() = parameter.grad();
    const torch::Tensor penalty = regularizers_[i]->penalty(values);
    penalty.backward();
    parameter.mutable_grad() = values.grad();
    penalties.push_back(penalty.detach());
  }
  return penalties;
}

void Optimizers::update(size_t phase, int64_t step, const ControlRecord& record,
                        const UpdateHook& before_update) const {
  const auto& [name, optimizer, scheduler, members, shards] = phases_[phase];
  if (scheduler) scheduler->before_update(step);
  // One factor both normalizes and clips, and the optimizer applies it in its own pass.
  double scale =
      record.gradient_scale * std::min(1.0, options_.grad_norm.value_or(INFINITY) / (record.gradient_norm + 1e-6));
  if (const auto& limit = options_.grad_clipping) {
    const std::vector<torch::Tensor> tensors = tensors_of(parameters_);
    scale_gradients(tensors, std::exchange(scale, 1));
    clamp_gradients(tensors, *limit);
  }
  before_update({step, phase, record.rows, optimizer->groups(), scale, record.gradient_norm});
  shards ? shards->step(scale) : optimizer->step(scale);
}

void Optimizers::begin_epoch(int64_t epoch) const {
  for (const Phase& phase : phases_) {
    if (phase.scheduler) phase.scheduler->begin_epoch(epoch);
  }
}

void Optimizers::replay_step(int64_t step) const {
  for (const Phase& phase : phases_) {
    if (phase.scheduler) phase.scheduler->before_update(step);
  }
}

void Optimizers::after_epoch(std::optional<double> score) const {
  for (const Phase& phase : phases_) {
    if (phase.scheduler) phase.scheduler->after_epoch(score);
  }
}

void Optimizers::save(Snapshot& snapshot) const {
  for (size_t phase = 0; phase < phases_.size(); ++phase) {
    const Phase& own = phases_[phase];
    const auto gathered =
        own.shards ? own.shards->gather_states(tensors_of(parameters_)) : std::vector<Optimizer::State>();
    for (size_t i = 0; i < parameters_.size(); ++i) {
      const Parameter& parameter = parameters_[i];
      const Optimizer::State& state = own.shards ? gathered[i] : own.optimizer->state_of(parameter.tensor);
      snapshot.state["updates"][phase][parameter.name] = state.steps;
      for (const auto& [slot, tensor] : state.tensors) snapshot.tensors[slot_prefix(phase, parameter) + slot] = tensor;
    }
  }
}

void Optimizers::release() const {
  for (const Phase& phase : phases_) {
    for (const Parameter& parameter : parameters_) {
      if (Optimizer::State* state = phase.own_state(parameter.tensor)) state->tensors.clear();
    }
  }
}

torch::Tensor Optimizers::own_part(const std::string& name, const torch::Tensor& tensor) const {
  for (size_t phase = 0; phase < phases_.size(); ++phase) {
    for (const Parameter& parameter : parameters_) {
      const auto& shards = phases_[phase].shards;
      if (shards && name.starts_with(slot_prefix(phase, parameter))) return shards->own_part(parameter.tensor, tensor);
    }
  }
  return tensor;
}

void Optimizers::restore(const Snapshot& snapshot) const {
  for (size_t phase = 0; phase < phases_.size(); ++phase) {
    const Phase& own = phases_[phase];
    for (const Parameter& parameter : parameters_) {
      Optimizer::State* state = own.own_state(parameter.tensor);
      if (state == nullptr) continue;
      state->steps = snapshot.state.at("updates").at(phase).at(parameter.name);
      const std::string prefix = slot_prefix(phase, parameter);
      for (auto slot = snapshot.tensors.lower_bound(prefix);
           slot != snapshot.tensors.end() && slot->first.starts_with(prefix); ++slot) {
        state->tensors[slot->first.substr(prefix.size())] = slot->second;
      }
    }
  }
}

}  // namespace trainer
