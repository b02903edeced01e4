#include "trainer/transformers/backbones/transformer_layer.h"

namespace trainer {

TransformerLayer::TransformerLayer(const TransformerConfig& config)
    : BackboneLayer(config.checkpointing), config_(config) {
  const int64_t width = config.hidden_size;
  const LayerNames& names = config.names;
  query_ = add_layer<LoadedLinear>(*this, names.query, width, width);
  key_ = add_layer<LoadedLinear>(*this, names.key, width, width);
  value_ = add_layer<LoadedLinear>(*this, names.value, width, width);
  attention_output_ = add_layer<LoadedLinear>(*this, names.attention_output, width, width);
  attention_norm_ = add_layer<LoadedLayerNorm>(*this, names.attention_norm, width, config.layer_norm_eps);
  intermediate_ = add_layer<LoadedLinear>(*this, names.intermediate, width, config.intermediate_size);
  output_ = add_layer<LoadedLinear>(*this, names.output, config.intermediate_size, width);
  output_norm_ = add_layer<LoadedLayerNorm>(*this, names.output_norm, width, config.layer_norm_eps);
}

Scoring TransformerLayer::scoring(const LayerPass& /*pass*/, const Packed& /*projections*/,
                                  const Tensors& shared) const {
  return {.bias = shared.empty() ? torch::Tensor() : shared.front()};
}

// With `first_only`, the other tokens need only their keys and values, which is a sixth of the work.
torch::Tensor TransformerLayer::compute(const LayerPass& pass, const Packed& input, const Tensors& shared) const {
  const bool once = pass.first_only && has_plain_scores(shared);
  std::vector<LayerPass::Group> groups = {{attention_output_}, {intermediate_}, {output_}, {query_, key_, value_}};
  if (once) {
    groups.back() = {key_, value_};
    groups.push_back({query_});
  }
  const std::vector<LinearMap> maps = pass.join(groups);

  const int64_t heads = config_.num_attention_heads;
  const double attention_dropout = pass.rate(config_.attention_probs_dropout_prob);
  const torch::Tensor residual = pass.first_only ? input.first_tokens() : input.values;
  const Packed projections = input.with(linear(input.values, maps[3]));
  torch::Tensor attended = once
                               ? attend_once(linear(residual, maps[4]), projections, heads, attention_dropout)
                               : attend_with(scoring(pass, projections, shared), projections, heads, attention_dropout);
  if (pass.first_only && !once) attended = input.with(attended).first_tokens();

  const double dropout = pass.rate(config_.hidden_dropout_prob);
  const torch::Tensor middle = linear_add_norm(attended, maps[0], config_.drops_attention_output ? dropout : 0,
                                               residual, pass.affine(*attention_norm_), config_.layer_norm_eps);
  const torch::Tensor intermediate =
      config_.activation == exact_gelu ? linear_gelu(middle, maps[1]) : config_.activation(linear(middle, maps[1]));
  return linear_add_norm(intermediate, maps[2], config_.drops_output ? dropout : 0, middle, pass.affine(*output_norm_),
                         config_.layer_norm_eps);
}

}  // namespace trainer
