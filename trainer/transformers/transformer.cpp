#include "trainer/transformers/transformer.h"

#include <fmt/format.h>
#include <torch/utils.h>

#include "trainer/kernels/attention.h"
#include "trainer/kernels/dense.h"
#include "trainer/kernels/dropout.h"
#include "trainer/nn/parameters.h"

namespace trainer {
namespace {

using Family = TransformerConfig::Family;

/// Applies several linear layers in one matrix multiplication, and concatenates their outputs.
template <class... Linears>
torch::Tensor project(const torch::Tensor& input, const Linears&... maps) {
  return torch::linear(input, torch::cat({maps.weight...}), torch::cat({maps.bias...}));
}

}  // namespace

class Transformer::Layer final : public torch::nn::Module {
 public:
  explicit Layer(const TransformerConfig& config)
      : config_(config),
        query_(linear("attention.self.query", "attention.q_lin", config.hidden_size, config.hidden_size)),
        key_(linear("attention.self.key", "attention.k_lin", config.hidden_size, config.hidden_size)),
        value_(linear("attention.self.value", "attention.v_lin", config.hidden_size, config.hidden_size)),
        out_proj_(linear("attention.output.dense", "attention.out_lin", config.hidden_size, config.hidden_size)),
        attention_norm_(norm("attention.output.LayerNorm", "sa_layer_norm")),
        up_proj_(linear("intermediate.dense", "ffn.lin1", config.hidden_size, config.intermediate_size)),
        down_proj_(linear("output.dense", "ffn.lin2", config.intermediate_size, config.hidden_size)),
        output_norm_(norm("output.LayerNorm", "output_layer_norm")) {}

  [[nodiscard]] torch::Tensor forward(const Packed& input) const {
    const Packed projections = input.with(project(input.values, query_, key_, value_));
    return feed_forward(attend(projections, config_.num_attention_heads, attention_dropout()), input.values);
  }

  /// The same for each sequence's first token alone, which skips five sixths of the work.
  [[nodiscard]] torch::Tensor forward_first(const Packed& input) const {
    const torch::Tensor first = input.first_tokens();
    const Packed projections = input.with(project(input.values, key_, value_));
    return feed_forward(attend_once(query_(first), projections, config_.num_attention_heads, attention_dropout()),
                        first);
  }

 private:
  /// All that follows attention.
  [[nodiscard]] torch::Tensor feed_forward(const torch::Tensor& attended, const torch::Tensor& residual) const {
    const double rate = is_training() ? config_.hidden_dropout_prob : 0;
    const torch::Tensor middle =
        linear_add_norm(attended, {out_proj_.weight, out_proj_.bias}, is_distilled() ? 0 : rate, residual,
                        {attention_norm_.weight, attention_norm_.bias}, config_.layer_norm_eps);
    const torch::Tensor intermediate = config_.activation == exact_gelu
                                           ? linear_gelu(middle, {up_proj_.weight, up_proj_.bias})
                                           : config_.activation(up_proj_(middle));
    return linear_add_norm(intermediate, {down_proj_.weight, down_proj_.bias}, rate, middle,
                           {output_norm_.weight, output_norm_.bias}, config_.layer_norm_eps);
  }

  [[nodiscard]] double attention_dropout() const { return is_training() ? config_.attention_probs_dropout_prob : 0; }
  [[nodiscard]] bool is_distilled() const { return config_.family == Family::distilbert; }

  const LoadedLinear& linear(const char* path, const char* distilled_path, int64_t inputs, int64_t outputs) {
    return *add_layer<LoadedLinear>(*this, is_distilled() ? distilled_path : path, inputs, outputs);
  }

  const LoadedLayerNorm& norm(const char* path, const char* distilled_path) {
    return *add_layer<LoadedLayerNorm>(*this, is_distilled() ? distilled_path : path, config_.hidden_size,
                                       config_.layer_norm_eps);
  }

  TransformerConfig config_;
  // The base class owns these.
  const LoadedLinear& query_;
  const LoadedLinear& key_;
  const LoadedLinear& value_;
  const LoadedLinear& out_proj_;
  const LoadedLayerNorm& attention_norm_;
  const LoadedLinear& up_proj_;
  const LoadedLinear& down_proj_;
  const LoadedLayerNorm& output_norm_;
};

Transformer::Transformer(const TransformerConfig& config, bool with_pooler) : config_(config) {
  const int64_t width = config.hidden_size;
  const bool distilled = config.family == Family::distilbert;
  words_ =
      add_layer<LoadedEmbedding>(*this, "embeddings.word_embeddings", config.vocab_size, width, config.pad_token_id);
  positions_ = add_layer<LoadedEmbedding>(*this, "embeddings.position_embeddings", config.max_position_embeddings,
                                          width, config.first_position() - 1);
  if (!distilled) {
    types_ = add_layer<LoadedEmbedding>(*this, "embeddings.token_type_embeddings", config.type_vocab_size, width);
  }
  norm_ = add_layer<LoadedLayerNorm>(*this, "embeddings.LayerNorm", width, config.layer_norm_eps);
  for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
    layers_.push_back(
        add_layer<Layer>(*this, fmt::format("{}.layer.{}", distilled ? "transformer" : "encoder", i), config));
  }
  if (with_pooler && !distilled) add_layer<LoadedLinear>(*this, "pooler.dense", width, width);
}

// RoBERTa's positions skip padding tokens, even those inside the text.
torch::Tensor Transformer::positions_of(const Packed& token_ids) const {
  if (config_.family != Family::roberta) return token_ids.layout->positions;
  const Packed counts = token_ids.with(token_ids.values.ne(config_.pad_token_id).to(torch::kInt64));
  return counts.with_padded(counts.padded().cumsum(1)).values * counts.values + config_.pad_token_id;
}

torch::Tensor Transformer::embed(const Packed& token_ids, const torch::Tensor& type_ids) const {
  torch::Tensor sum = (*words_)(token_ids.values);
  if (types_) sum = sum + (*types_)(type_ids);
  sum = sum + (*positions_)(positions_of(token_ids));
  return drop_out((*norm_)(sum), config_.hidden_dropout_prob, is_training());
}

std::vector<torch::Tensor> Transformer::forward(const Packed& token_ids, const torch::Tensor& type_ids,
                                                bool all_layers) const {
  std::vector states = {embed(token_ids, type_ids)};
  for (const auto& layer : layers_) {
    torch::Tensor next = layer->forward(token_ids.with(states.back()));
    if (!all_layers) states.clear();
    states.push_back(std::move(next));
  }
  return states;
}

torch::Tensor Transformer::forward_first(const Packed& token_ids, const torch::Tensor& type_ids) const {
  Packed states = token_ids.with(embed(token_ids, type_ids));
  if (layers_.empty()) return states.first_tokens();
  for (size_t i = 0; i + 1 < layers_.size(); ++i) states.values = layers_[i]->forward(states);
  return layers_.back()->forward_first(states);
}

void Transformer::load_checkpoint(const WeightsFile& checkpoint) const {
  for (const Parameter& parameter : parameters_of(*this)) {
    if (parameter.name.starts_with("pooler.") && !checkpoint.contains(parameter.name)) prune(parameter);
  }
  load_state(state_of(*this), checkpoint);
}

void randomize(const torch::nn::Module& module, const TransformerConfig& config) {
  const torch::NoGradGuard no_grad;
  for (const auto& [name, tensor] : state_of(module)) {
    if (tensor.dim() > 1) {
      tensor.normal_(0, config.initializer_range);
    } else {
      tensor.fill_(name.ends_with("weight") ? 1 : 0);
    }
    if (name == "embeddings.word_embeddings.weight" && config.pad_token_id >= 0) tensor[config.pad_token_id].zero_();
  }
}

}  // namespace trainer
