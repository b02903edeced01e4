// The part of a checkpoint that a `TrainState` saves and restores.

#include <fmt/format.h>
#include <torch/utils.h>

#include "trainer/models/external_model.h"
#include "trainer/training/train_state.h"

namespace trainer {
namespace {

void copy_into(const NamedTensors& targets, const std::string& prefix, const NamedTensors& stored) {
  for (const auto& [name, target] : targets) {
    const auto found = stored.find(prefix + name);
    if (found == stored.end() || found->second.sizes() != target.sizes()) {
      throw Error(Code::run_changed,
                  fmt::format("the checkpoint has no `{}` of the shape {}", name, c10::str(target.sizes())));
    }
    copy_values(target, found->second);
  }
}

/// Broadcasts the primary rank's snapshot into new tensors. Each rank keeps only its slice of sharded optimizer state.
Snapshot share_snapshot(const Snapshot& primary, const Optimizers& optimizers, Group& group) {
  Json listing = Json::object();
  for (const auto& [name, tensor] : primary.tensors) {
    listing[name] = {static_cast<int>(tensor.scalar_type()), tensor.sizes().vec()};
  }
  const Json shared = group.gather(group.is_primary() ? Json::array({listing, primary.state}) : Json()).front();
  Snapshot snapshot{{}, shared.at(1)};
  for (const auto& [name, entry] : shared.at(0).items()) {
    group.announce("checkpoint loading");
    const auto type = static_cast<torch::Dtype>(entry.at(0).get<int>());
    const torch::Tensor tensor =
        torch::empty(entry.at(1).get<std::vector<int64_t>>(), torch::dtype(type).device(group.device()));
    if (group.is_primary()) tensor.copy_(primary.tensors.at(name));
    group.broadcast({tensor});
    if (const torch::Tensor own = optimizers.own_part(name, tensor); own.defined()) snapshot.tensors[name] = own;
  }
  return snapshot;
}

/// The model's `metric_states`, from those of a checkpoint.
Json metric_states_in(const Json& named, const Model& model) {
  Json states = Json::array();
  for (const std::string& name : model.metric_names()) {
    if (!named.contains(name)) throw Error(Code::run_changed, fmt::format("the checkpoint has no metric `{}`", name));
    states.push_back(named.at(name));
  }
  return states;
}

}  // namespace

Snapshot TrainState::snapshot() const {
  Snapshot snapshot{{}, {{"ranks", group_.gather(rank_state())}, {"engine", engine_->state()}}};
  if (kernels_.stays_plain()) snapshot.state["plain_kernels"] = true;
  for (const auto& [name, tensor] : weights_to_save()) snapshot.tensors["model/" + name] = tensor;
  if (!frozen_.checksums().empty()) snapshot.state["frozen_base"] = frozen_.checksums();
  for (const auto& [name, tensor] : average_ ? average_->averages() : NamedTensors()) {
    snapshot.tensors["average/" + name] = tensor;
  }
  optimizers_.save(snapshot);
  return snapshot;
}

/// What may differ between the ranks.
Json TrainState::rank_state() const {
  Json own = {{"metrics", Json::object()}, {"trainable", Json::object()}, {"buffers", Json::object()}};
  const Json metrics = model_->metric_states();
  for (size_t i = 0; const std::string& name : model_->metric_names()) own["metrics"][name] = metrics.at(i++);
  for (const Parameter& parameter : parameters_) own["trainable"][parameter.name] = parameter.tensor.requires_grad();
  if (const ExternalModel* external = as_external(*model_)) own["attributes"] = external->attributes();
  if (!experiment_.distributed || experiment_.distributed->broadcast_buffers) return own;
  for (const auto& [name, buffer] : buffers_of(*model_)) {
    const torch::Tensor host = bytes_of(buffer).cpu();
    const auto* bytes = static_cast<const uint8_t*>(host.const_data_ptr());
    own["buffers"][name] = Json::binary({bytes, bytes + host.nbytes()});
    own["buffer_shapes"][name] = buffer.sizes().vec();
  }
  return own;
}

Snapshot TrainState::read(const std::optional<Checkpoint>& checkpoint) const {
  if (!checkpoint || !group_.is_primary()) return share_snapshot({}, optimizers_, group_);
  ModelNames names{.parameters = {}, .buffers = model_->named_buffers().keys(), .metrics = model_->metric_names()};
  for (const Parameter& parameter : parameters_) names.parameters.push_back(parameter.name);
  return share_snapshot(checkpoint->load(names), optimizers_, group_);
}

void TrainState::replay_epoch(int64_t epoch, int64_t first, int64_t last) const {
  call_model_hook("begin_epoch", 0, epoch, [&] { model_->begin_epoch(epoch); });
  optimizers_.begin_epoch(epoch);
  for (int64_t step = first; step <= last; ++step) optimizers_.replay_step(step);
}

void TrainState::restore(const Snapshot& snapshot) {
  if (snapshot.state.contains("plain_kernels")) kernels_.stay_plain();
  has_run_forward_ = true;
  prime(experiment_.training_plan(*data_.train, 0), {});

  const torch::NoGradGuard no_grad;
  engine_->restore(snapshot.state.at("engine"));
  BufferShapes shapes;
  for (const auto& [name, tensor] : snapshot.tensors) {
    if (name.starts_with("model/")) shapes[name.substr(name.find('/') + 1)] = tensor.sizes().vec();
  }
  resize_buffers(*model_, shapes);
  frozen_.check_same(snapshot.state.value("frozen_base", Json::object()));
  NamedTensors targets = state_of(*model_);
  std::erase_if(targets, [&](const auto& entry) {
    return frozen_.checksums().contains(entry.first) && !snapshot.tensors.contains("model/" + entry.first);
  });
  copy_into(targets, "model/", snapshot.tensors);
  if (average_) copy_into(average_->averages(), "average/", snapshot.tensors);
  optimizers_.restore(snapshot);
  restore_rank_state(snapshot.state.at("ranks"));
}

void TrainState::restore_rank_state(const Json& ranks) const {
  model_->reset_metrics();
  for (size_t rank = 0; rank < ranks.size(); ++rank) {
    if (group_.owns(rank)) model_->merge_metrics(metric_states_in(ranks[rank].at("metrics"), *model_));
  }
  const Json& own = ranks.at(group_.rank() < std::ssize(ranks) ? static_cast<size_t>(group_.rank()) : 0);
  for (const Parameter& parameter : parameters_) {
    parameter.tensor.set_requires_grad(own.at("trainable").at(parameter.name));
  }
  if (auto* external = dynamic_cast<ExternalModel*>(model_.get())) external->restore_attributes(own.at("attributes"));
  resize_buffers(*model_, own.value("buffer_shapes", BufferShapes()));
  for (const auto& [name, buffer] : buffers_of(*model_)) {
    if (!own.at("buffers").contains(name) || buffer.numel() == 0) continue;
    std::vector<uint8_t> bytes = own.at("buffers").at(name).get_binary();
    if (bytes.size() != buffer.nbytes()) {
      throw Error(Code::invalid_checkpoint, "the checkpoint's buffer `" + name + "` has another size than the model's");
    }
    copy_values(buffer, torch::from_blob(bytes.data(), buffer.sizes(), buffer.scalar_type()));
  }
}

}  // namespace trainer
