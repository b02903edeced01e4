#include "trainer/kernels/autocast.h"

#include <ATen/autocast_mode.h>
#include <c10/util/accumulate.h>

#include "trainer/kernels/choice.h"

namespace trainer {
namespace {

void set_autocast(torch::Device device, std::optional<torch::Dtype> type) {
  if (type) at::autocast::set_autocast_dtype(device.type(), *type);
  at::autocast::set_autocast_enabled(device.type(), type.has_value());
}

using Shapes = std::vector<std::vector<int64_t>>;

/// Consecutive views of `flat`.
Tensors split_into(const torch::Tensor& flat, const Shapes& shapes) {
  std::vector<int64_t> sizes;
  for (const auto& shape : shapes) sizes.push_back(c10::multiply_integers(shape));
  Tensors parts = flat.split_with_sizes(sizes);
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = parts[i].view(shapes[i]);
  return parts;
}

/// All values of the float32 `weights` in one vector of `type`.
torch::Tensor flat_copy(const Tensors& weights, torch::Dtype type) {
  return fuse("join_weights", weights, [&] {
    Shapes shapes;
    int64_t size = 0;
    for (const torch::Tensor& weight : weights) {
      shapes.push_back(weight.sizes().vec());
      size += weight.numel();
    }
    const torch::Tensor flat = weights.front().new_empty({size}, type);
    torch::_foreach_copy_(split_into(flat, shapes), weights);
    return Fused{flat, {}, [shapes](const torch::Tensor& gradient, const Tensors&) {
                   return split_into(gradient.to(torch::kFloat32), shapes);
                 }};
  });
}

}  // namespace

std::optional<torch::Dtype> autocast_type(torch::Device device) {
  if (!at::autocast::is_autocast_enabled(device.type())) return std::nullopt;
  return at::autocast::get_autocast_dtype(device.type());
}

Autocast::Autocast(torch::Device device, std::optional<torch::Dtype> type)
    : device_(device), outer_type_(autocast_type(device)) {
  set_autocast(device, type);
}

// Autocast caches its casts of the weights, which the next optimizer step makes stale.
Autocast::~Autocast() {
  set_autocast(device_, outer_type_);
  if (!outer_type_) at::autocast::clear_cache();
}

Tensors join_weights(const std::vector<Tensors>& groups) {
  const torch::Tensor& first = groups.front().front();
  const std::optional<torch::Dtype> type = autocast_type(first.device());
  if (!type || !fast_paths_are_on() || first.scalar_type() != torch::kFloat32) {
    Tensors joined;
    for (const Tensors& group : groups) joined.push_back(group.size() == 1 ? group.front() : torch::cat(group));
    return joined;
  }
  Tensors weights;
  Shapes shapes;
  for (const Tensors& group : groups) {
    weights.insert(weights.end(), group.begin(), group.end());
    shapes.emplace_back(group.front().sizes().vec()).front() = 0;
    for (const torch::Tensor& weight : group) shapes.back().front() += weight.size(0);
  }
  return split_into(flat_copy(weights, *type), shapes);
}

}  // namespace trainer
