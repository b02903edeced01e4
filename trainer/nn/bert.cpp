#include "trainer/nn/bert.h"

#include <torch/utils.h>

#include <format>

#include "trainer/nn/parameters.h"

namespace trainer {
namespace {

/// Self-attention within each sequence. All of the inputs and the result are [tokens, hidden].
/// This is the only step that sees padding.
torch::Tensor attend(const Packed& query, const Packed& key, const Packed& value, int64_t heads, double dropout) {
  const auto by_head = [heads](const Packed& packed) {  // [sequences, heads, longest, hidden / heads]
    return packed.padded().unflatten(2, {heads, packed.values.size(1) / heads}).transpose(1, 2);
  };
  const torch::Tensor visible = query.layout->mask.unsqueeze(1).unsqueeze(1);
  const torch::Tensor mixed =
      torch::scaled_dot_product_attention(by_head(query), by_head(key), by_head(value), visible, dropout);
  return query.with_padded(mixed.transpose(1, 2).flatten(2)).values;
}

}  // namespace

class Bert::Layer final : public torch::nn::Module {
 public:
  explicit Layer(const BertConfig& config)
      : config_(config),
        query_(linear("attention.self.query", config.hidden_size, config.hidden_size)),
        key_(linear("attention.self.key", config.hidden_size, config.hidden_size)),
        value_(linear("attention.self.value", config.hidden_size, config.hidden_size)),
        mix_(linear("attention.output.dense", config.hidden_size, config.hidden_size)),
        attention_norm_(norm("attention.output.LayerNorm")),
        widen_(linear("intermediate.dense", config.hidden_size, config.intermediate_size)),
        narrow_(linear("output.dense", config.intermediate_size, config.hidden_size)),
        output_norm_(norm("output.LayerNorm")) {}

  [[nodiscard]] Packed forward(const Packed& input) const {
    const auto project = [&](const LoadedLinear& linear) { return input.with(linear(input.values)); };
    const auto drop = [&](const torch::Tensor& x) {
      return torch::dropout(x, config_.hidden_dropout_prob, is_training());
    };
    const torch::Tensor attended = attend(project(query_), project(key_), project(value_), config_.num_attention_heads,
                                          is_training() ? config_.attention_probs_dropout_prob : 0);
    const torch::Tensor middle = attention_norm_(drop(mix_(attended)) + input.values);
    return input.with(output_norm_(drop(narrow_(config_.activation(widen_(middle)))) + middle));
  }

 private:
  const LoadedLinear& linear(const std::string& path, int64_t inputs, int64_t outputs) {
    return *add_layer<LoadedLinear>(*this, path, inputs, outputs);
  }

  const LoadedLayerNorm& norm(const std::string& path) {
    return *add_layer<LoadedLayerNorm>(*this, path, config_.hidden_size, config_.layer_norm_eps);
  }

  BertConfig config_;
  // The base class owns these.
  const LoadedLinear& query_;
  const LoadedLinear& key_;
  const LoadedLinear& value_;
  const LoadedLinear& mix_;
  const LoadedLayerNorm& attention_norm_;
  const LoadedLinear& widen_;
  const LoadedLinear& narrow_;
  const LoadedLayerNorm& output_norm_;
};

Bert::Bert(const BertConfig& config, bool with_pooler) : config_(config) {
  const int64_t width = config.hidden_size;
  words_ =
      add_layer<LoadedEmbedding>(*this, "embeddings.word_embeddings", config.vocab_size, width, config.pad_token_id);
  positions_ =
      add_layer<LoadedEmbedding>(*this, "embeddings.position_embeddings", config.max_position_embeddings, width);
  types_ = add_layer<LoadedEmbedding>(*this, "embeddings.token_type_embeddings", config.type_vocab_size, width);
  norm_ = add_layer<LoadedLayerNorm>(*this, "embeddings.LayerNorm", width, config.layer_norm_eps);
  for (int64_t i = 0; i < config.num_hidden_layers; ++i) {
    layers_.push_back(add_layer<Layer>(*this, std::format("encoder.layer.{}", i), config));
  }
  if (with_pooler) add_layer<LoadedLinear>(*this, "pooler.dense", width, width);
}

Packed Bert::forward(const Packed& token_ids, const torch::Tensor& type_ids) const {
  const torch::Tensor sum =
      (*words_)(token_ids.values) + (*types_)(type_ids) + (*positions_)(token_ids.layout->positions);
  Packed states = token_ids.with(torch::dropout((*norm_)(sum), config_.hidden_dropout_prob, is_training()));
  for (const auto& layer : layers_) states = layer->forward(states);
  return states;
}

void Bert::randomize() const {
  const torch::NoGradGuard no_grad;
  for (const auto& [name, tensor] : state_of(*this)) {
    if (tensor.dim() > 1) {
      tensor.normal_(0, config_.initializer_range);
    } else {
      tensor.fill_(name.ends_with("LayerNorm.weight") ? 1 : 0);
    }
  }
  if (config_.pad_token_id >= 0) words_->weight[config_.pad_token_id].zero_();
}

void Bert::load_checkpoint(const SafetensorsFile& checkpoint) const {
  for (const Parameter& parameter : parameters_of(*this)) {
    if (parameter.name.starts_with("pooler.") && !checkpoint.contains(parameter.name)) prune(parameter);
  }
  load_state(state_of(*this), checkpoint);
}

}  // namespace trainer
