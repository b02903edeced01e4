#include "trainer/training/train_state_snapshot.h"

#include <torch/utils.h>

#include <format>

namespace trainer {
namespace {

std::string slot_prefix(size_t phase, const Parameter& parameter) {
  return std::format("optimizer/{}/{}/", phase, parameter.name);
}

/// What may differ between the ranks.
Json own_state(const TrainState& learner) {
  Json own = {{"metrics", learner.model->metric_states()}, {"trainable", Json::array()}, {"buffers", Json::array()}};
  for (const Parameter& parameter : learner.parameters) own["trainable"].push_back(parameter.tensor.requires_grad());
  const auto& distributed = learner.experiment.distributed;
  if (!distributed || distributed->broadcast_buffers) return own;
  for (const torch::Tensor& buffer : learner.model->buffers()) {
    const torch::Tensor host = buffer.defined() ? buffer.cpu().contiguous() : torch::empty({0});
    const auto* bytes = static_cast<const uint8_t*>(host.const_data_ptr());
    own["buffers"].push_back(Json::binary({bytes, bytes + host.nbytes()}));
  }
  return own;
}

void restore_own_state(TrainState& learner, const Json& ranks, const Group& group) {
  learner.model->reset_metrics();
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (group.owns(rank)) learner.model->merge_metrics(ranks[rank].at("metrics"));
  }
  const Json& own = ranks.at(group.rank() < std::ssize(ranks) ? static_cast<size_t>(group.rank()) : 0);
  for (size_t i = 0; const Parameter& parameter : learner.parameters) {
    parameter.tensor.set_requires_grad(own.at("trainable").at(i++));
  }
  const std::vector<torch::Tensor> buffers = learner.model->buffers();
  for (size_t i = 0; i < own.at("buffers").size(); ++i) {
    std::vector<uint8_t> bytes = own.at("buffers")[i].get_binary();
    if (!bytes.empty()) {
      buffers.at(i).copy_(torch::from_blob(bytes.data(), buffers[i].sizes(), buffers[i].scalar_type()));
    }
  }
}

void copy_into(const NamedTensors& targets, const std::string& prefix, const NamedTensors& stored) {
  for (const auto& [name, target] : targets) {
    const auto found = stored.find(prefix + name);
    if (found == stored.end() || found->second.sizes() != target.sizes()) {
      throw Error(Code::run_changed,
                  std::format("the checkpoint has no `{}` of the shape {}", name, c10::str(target.sizes())));
    }
    target.copy_(found->second);
  }
}

}  // namespace

Snapshot take_snapshot(const TrainState& learner, Group& group) {
  Snapshot snapshot{{}, {{"ranks", group.gather(own_state(learner))}, {"usage", learner.usage->state()}}};
  for (const auto& [name, tensor] : state_of(*learner.model)) snapshot.tensors["model/" + name] = tensor;
  for (const auto& [name, tensor] : learner.average ? learner.average->averages() : NamedTensors()) {
    snapshot.tensors["average/" + name] = tensor;
  }
  for (size_t phase = 0; phase < learner.phases.size(); ++phase) {
    for (const Parameter& parameter : learner.parameters) {
      const Optimizer::State& state = learner.phases[phase].optimizer->state_of(parameter.tensor);
      snapshot.state["updates"][phase].push_back(state.steps);
      for (const auto& [slot, tensor] : state.tensors) snapshot.tensors[slot_prefix(phase, parameter) + slot] = tensor;
    }
  }
  return snapshot;
}

Snapshot share_snapshot(const Snapshot& primarys, Group& group) {
  Json listing = Json::object();
  for (const auto& [name, tensor] : primarys.tensors) {
    listing[name] = {static_cast<int>(tensor.scalar_type()), tensor.sizes().vec()};
  }
  const Json shared = group.gather(group.is_primary() ? Json::array({listing, primarys.state}) : Json()).front();
  Snapshot snapshot{{}, shared.at(1)};
  for (const auto& [name, entry] : shared.at(0).items()) {
    group.announce("the reading of the checkpoint");
    const auto type = static_cast<torch::Dtype>(entry.at(0).get<int>());
    const torch::Tensor& tensor = snapshot.tensors[name] =
        torch::empty(entry.at(1).get<std::vector<int64_t>>(), torch::dtype(type).device(group.device()));
    if (group.is_primary()) tensor.copy_(primarys.tensors.at(name));
    group.broadcast({tensor});
  }
  return snapshot;
}

void restore_snapshot(TrainState& learner, const Snapshot& snapshot, const Group& group) {
  const torch::NoGradGuard no_grad;
  learner.usage->restore(snapshot.state.at("usage"));
  copy_into(state_of(*learner.model), "model/", snapshot.tensors);
  if (learner.average) copy_into(learner.average->averages(), "average/", snapshot.tensors);
  for (size_t phase = 0; phase < learner.phases.size(); ++phase) {
    for (size_t i = 0; const Parameter& parameter : learner.parameters) {
      Optimizer::State& state = learner.phases[phase].optimizer->state_of(parameter.tensor);
      state.steps = snapshot.state.at("updates").at(phase).at(i++);
      const std::string prefix = slot_prefix(phase, parameter);
      for (auto slot = snapshot.tensors.lower_bound(prefix);
           slot != snapshot.tensors.end() && slot->first.starts_with(prefix); ++slot) {
        state.tensors[slot->first.substr(prefix.size())] = slot->second;
      }
    }
  }
  restore_own_state(learner, snapshot.state.at("ranks"), group);
}

}  // namespace trainer
