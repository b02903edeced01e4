#include "trainer/transformers/backbones/layer.h"

#include <ranges>

#include "trainer/kernels/autocast.h"
#include "trainer/kernels/fixed_weights.h"
#include "trainer/kernels/recompute.h"

namespace trainer {
namespace {

/// Joins the adapters' `lora_B`s into one block-diagonal matrix. A member without an adapter adds no columns.
void add_adapters(const LayerPass& pass, const LayerPass::Group& group, LinearMap& map) {
  if (std::ranges::none_of(group, [](const auto& member) { return member->adapter.has_value(); })) return;
  Tensors ups;
  for (const auto& member : group) {
    const std::optional<LoadedLinear::Adapter>& adapter = member->adapter;
    ups.push_back(adapter ? pass[adapter->up] * adapter->scale : member->weight.new_empty({member->weight.size(0), 0}));
    if (!adapter) continue;
    map.down.push_back(pass[adapter->down]);
    map.dropout = pass.rate(adapter->dropout);
  }
  map.up = torch::block_diag(ups);
}

}  // namespace

const torch::Tensor& LayerPass::operator[](const torch::Tensor& parameter) const {
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].is_same(parameter)) return aliases[i];
  }
  return parameter;  // NOLINT(bugprone-return-const-ref-from-parameter): it is a member of the layer.
}

torch::Tensor LayerPass::normalize(const LoadedLayerNorm& norm, const torch::Tensor& input) const {
  return torch::layer_norm(input, norm.weight.sizes(), (*this)[norm.weight], (*this)[norm.bias], norm.epsilon);
}

std::vector<LinearMap> LayerPass::join(const std::vector<Group>& groups) const {
  const auto all_of = [](const Group& group, torch::Tensor LoadedLinear::* part) {
    Tensors tensors;
    for (const auto& member : group) tensors.push_back(*member.*part);
    return tensors;
  };
  const bool is_fixed = FixedWeights::apply_to(groups.front().front()->weight);
  std::vector<Tensors> parts;
  for (const Group& group : groups) {
    if (!is_fixed) parts.push_back(all_of(group, &LoadedLinear::weight));
    if (group.front()->bias.defined()) parts.push_back(all_of(group, &LoadedLinear::bias));
  }
  for (torch::Tensor& tensor : parts | std::views::join) tensor = (*this)[tensor];
  const Tensors joined = parts.empty() ? Tensors() : join_weights(parts);
  std::vector<LinearMap> maps;
  for (auto next = joined.begin(); const Group& group : groups) {
    LinearMap& map = maps.emplace_back(LinearMap{is_fixed ? torch::Tensor() : *next++});
    if (is_fixed) map.packed = FixedWeights::packed(all_of(group, &LoadedLinear::weight));
    if (group.front()->bias.defined()) map.bias = *next++;
    add_adapters(*this, group, map);
  }
  return maps;
}

torch::Tensor BackboneLayer::forward(const Packed& input, bool first_only, const Tensors& shared) const {
  LayerPass pass{is_training(), first_only};
  if (!checkpointing_) return compute(pass, input, shared);
  Tensors tensors = pass.parameters = parameters();
  tensors.push_back(input.values);
  tensors.insert(tensors.end(), shared.begin(), shared.end());
  const auto self = std::static_pointer_cast<const BackboneLayer>(shared_from_this());
  return with_recomputation("transformer_layer", tensors, [self, pass, layout = input.layout](const Tensors& given) {
    LayerPass aliased_pass = pass;
    aliased_pass.aliases = given;
    const auto values = given.begin() + std::ssize(pass.parameters);
    return self->compute(aliased_pass, {*values, layout}, Tensors(values + 1, given.end()));
  });
}

Tensors run_layers(Packed embedded, size_t count, States wanted,
                   const std::function<torch::Tensor(size_t, const Packed&, bool)>& layer) {
  if (count == 0 && wanted == States::first) return {embedded.first_tokens()};
  Tensors states;
  for (size_t i = 0; i < count; ++i) {
    if (wanted == States::all) states.push_back(embedded.values);
    embedded.values = layer(i, embedded, wanted == States::first && i + 1 == count);
  }
  states.push_back(embedded.values);
  return states;
}

}  // namespace trainer
