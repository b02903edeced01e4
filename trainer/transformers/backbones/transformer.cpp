#include "trainer/transformers/backbones/transformer.h"

#include "trainer/kernels/dropout.h"

namespace trainer {

TransformerConfig read_transformer_config(const BackboneSetup& setup, TransformerConfig config,
                                          const std::map<std::string, const char*>& keys) {
  const PretrainedSettings& settings = setup.settings;
  settings.require("position_embedding_type", "absolute");
  for (const char* key : {"is_decoder", "add_cross_attention", "sinusoidal_pos_embds"}) settings.require(key, false);
  settings.require("pruned_heads", Json::object());

  const auto named = [&](const char* key) { return keys.contains(key) ? keys.at(key) : key; };
  const auto read_size = [&](const char* key, int64_t& size, int64_t least = 1) {
    if (named(key) != nullptr) size = settings.integer(named(key), size, least);
  };
  const auto read_fraction = [&](const char* key, double& value) {
    if (named(key) != nullptr) value = settings.number(named(key), value);
  };
  read_size("vocab_size", config.vocab_size);
  read_size("hidden_size", config.hidden_size);
  read_size("num_hidden_layers", config.num_hidden_layers, 0);
  read_size("num_attention_heads", config.num_attention_heads);
  read_size("intermediate_size", config.intermediate_size);
  read_size("max_position_embeddings", config.max_position_embeddings);
  read_size("type_vocab_size", config.type_vocab_size, std::min<int64_t>(config.type_vocab_size, 1));
  read_fraction("hidden_dropout_prob", config.hidden_dropout_prob);
  read_fraction("attention_probs_dropout_prob", config.attention_probs_dropout_prob);
  read_fraction("layer_norm_eps", config.layer_norm_eps);
  config.initializer_range = settings.number("initializer_range", config.initializer_range, 1 << 24);
  if (config.embedding_size == 0) config.embedding_size = config.hidden_size;
  if (named("pad_token_id") != nullptr) {
    const int64_t rows = std::min(config.vocab_size, config.max_position_embeddings);
    config.pad_token_id = config.positions_follow_padding
                              ? settings.integer("pad_token_id", config.pad_token_id, 0, rows - 1)
                              : settings.padding_id(config.pad_token_id, config.vocab_size);
  }
  if (config.hidden_size % config.num_attention_heads != 0) {
    settings.refuse(named("num_attention_heads"), "it must divide the hidden size");
  }
  if (!settings.get(named("hidden_act"), nullptr).is_null()) {
    config.activation = settings.activation(named("hidden_act"), "");
  }

  config.hidden_dropout_prob = setup.hidden_dropout.value_or(config.hidden_dropout_prob);
  config.attention_probs_dropout_prob = setup.attention_dropout.value_or(config.attention_probs_dropout_prob);
  config.checkpointing = setup.checkpointing;
  return config;
}

Transformer::Transformer(const TransformerConfig& config, std::string class_name, std::string prefix)
    : config_(config) {
  const int64_t width = config.embedding_size;
  const int64_t unused_position = config.positions_follow_padding ? config.pad_token_id : -1;
  architecture_ = {.class_name = std::move(class_name),
                   .prefix = std::move(prefix),
                   .width = config.hidden_size,
                   .word_pieces = config.vocab_size,
                   .initializer_range = config.initializer_range,
                   .lora_targets = {"query", "value"}};
  words_ =
      add_layer<LoadedEmbedding>(*this, "embeddings.word_embeddings", config.vocab_size, width, config.pad_token_id);
  if (config.has_positions) {
    architecture_.positions = config.max_position_embeddings - unused_position - 1;
    positions_ = add_layer<LoadedEmbedding>(*this, "embeddings.position_embeddings", config.max_position_embeddings,
                                            width, unused_position);
  }
  if (config.type_vocab_size > 0) {
    architecture_.token_types = config.type_vocab_size;
    types_ = add_layer<LoadedEmbedding>(*this, "embeddings.token_type_embeddings", config.type_vocab_size, width);
  }
  norm_ = add_layer<LoadedLayerNorm>(*this, "embeddings.LayerNorm", width, config.layer_norm_eps);
}

void Transformer::append(std::shared_ptr<TransformerLayer> layer) {
  layers_.push_back(std::move(layer));
  ++architecture_.layers;
}

void Transformer::add_pooler(const BackboneSetup& setup, const std::string& path) {
  architecture_.pooler = path;
  if (setup.with_pooler) add_layer<LoadedLinear>(*this, path, config_.hidden_size, config_.hidden_size);
}

void Transformer::add_projection(const std::string& path, bool before_norm) {
  (before_norm ? early_projection_ : late_projection_) =
      add_layer<LoadedLinear>(*this, path, config_.embedding_size, config_.hidden_size, !before_norm);
  if (before_norm) norm_->weight.set_data(torch::empty({config_.hidden_size}));
  if (before_norm) norm_->bias.set_data(torch::empty({config_.hidden_size}));
}

torch::Tensor Transformer::positions_of(const Packed& token_ids) const {
  if (!config_.positions_follow_padding) return token_ids.layout->positions;
  const Packed counts = token_ids.with(token_ids.values.ne(config_.pad_token_id).to(torch::kInt64));
  return counts.with_padded(counts.padded().cumsum(1)).values * counts.values + config_.pad_token_id;
}

torch::Tensor Transformer::embed(const Packed& token_ids, const torch::Tensor& type_ids) const {
  torch::Tensor sum = (*words_)(token_ids.values);
  if (types_) sum = sum + (*types_)(type_ids);
  if (positions_) sum = sum + (*positions_)(positions_of(token_ids));
  if (early_projection_) sum = (*early_projection_)(sum);
  const torch::Tensor embedded = drop_out((*norm_)(sum), config_.hidden_dropout_prob, is_training());
  return late_projection_ ? (*late_projection_)(embedded) : embedded;
}

torch::Tensor Transformer::run_layer(size_t index, const Packed& input, bool first_only, const Tensors& shared) const {
  return layers_[index]->forward(input, first_only, shared);
}

Tensors Transformer::forward(const Packed& token_ids, const torch::Tensor& type_ids, States wanted) const {
  const Tensors shared = shared_inputs(*token_ids.layout);
  return run_layers(
      token_ids.with(embed(token_ids, type_ids)), layers_.size(), wanted,
      [&](size_t index, const Packed& input, bool first_only) { return run_layer(index, input, first_only, shared); });
}

HeadShape two_layer_head(ActivationFunction activation, double dropout) {
  return {"classifier.dense", activation, dropout, dropout, "classifier.out_proj"};
}

}  // namespace trainer
