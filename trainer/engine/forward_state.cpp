#include "trainer/engine/forward_state.h"

#include "trainer/diagnosis/pruning.h"
#include "trainer/diagnosis/replicas.h"

namespace trainer {

bool ForwardState::is_rewritten(const std::string& name) const {
  return writes_.contains(name) && writes_.at(name).recurs;
}

NamedTensors ForwardState::parameters() const {
  NamedTensors written;
  for (const ParameterInfo& parameter : model_.parameters) {
    if (writes_.contains(parameter.name) && !is_pruned(parameter.tensor)) written[parameter.name] = parameter.tensor;
  }
  return written;
}

SavedValues ForwardState::save_untrained() const {
  return SavedValues([this] {
    NamedTensors tensors = parameters();
    std::erase_if(tensors, [&](const auto& entry) { return writes_.at(entry.first).is_trained; });
    tensors.merge(model_.buffers());
    return tensors;
  });
}

SavedValues ForwardState::save_parameters() const {
  return SavedValues([this] { return parameters(); });
}

bool ForwardState::has_new_shapes() const {
  return group_.size() > 1 && policy_ != BufferPolicy::local && shapes_of(model_.buffers()) != shapes_;
}

void ForwardState::synchronize(bool new_shapes, bool had_batches, int source) {
  if (group_.size() == 1) return;
  NamedTensors tensors = policy_ == BufferPolicy::local ? NamedTensors() : model_.buffers();
  if (new_shapes) {
    tensors = agree_on_shapes(std::move(tensors), group_);
    shapes_ = shapes_of(tensors);
  }
  tensors.merge(parameters());

  std::vector<torch::Tensor> averaged;
  std::vector<torch::Tensor> copied;
  for (const auto& [name, tensor] : tensors) {
    const bool has_mean = tensor.is_floating_point() || tensor.is_complex();
    // An alias with its own version counter, since a graph that awaits its backward pass may have saved the tensor.
    (policy_ == BufferPolicy::average && has_mean ? averaged : copied).push_back(tensor.variable_data());
  }
  group_.broadcast_from(source, copied);
  if (!averaged.empty()) average(averaged, had_batches);
}

// In float64, so that a value which all ranks share keeps its bits.
void ForwardState::average(const std::vector<torch::Tensor>& tensors, bool had_batches) const {
  std::vector<torch::Tensor> parts = {torch::ones({1}, torch::dtype(torch::kFloat64).device(group_.device()))};
  for (const torch::Tensor& tensor : tensors) {
    parts.push_back(as_real(tensor.detach()).reshape(-1).to(group_.device(), torch::kFloat64));
  }
  const torch::Tensor own = torch::cat(parts);
  const torch::Tensor sums = had_batches ? own.clone() : torch::zeros_like(own);
  group_.sum(sums);
  const torch::Tensor means = torch::where(sums[0] > 0, sums / sums[0], own);
  for (int64_t offset = 1; const torch::Tensor& tensor : tensors) {
    const int64_t size = as_real(tensor.detach()).numel();
    torch::Tensor mean = means.narrow(0, std::exchange(offset, offset + size), size);
    if (tensor.is_complex()) mean = torch::view_as_complex(mean.view({tensor.numel(), 2}).clone());
    copy_values(tensor, mean.view(tensor.sizes()));
  }
}

}  // namespace trainer
