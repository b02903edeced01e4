#pragma once

#include "trainer/kernels/attention.h"
#include "trainer/transformers/backbones/layer.h"

namespace trainer {

/// The names of a layer's parts in a checkpoint. The defaults are BERT's.
struct LayerNames {
  const char* query = "attention.self.query";
  const char* key = "attention.self.key";
  const char* value = "attention.self.value";
  const char* attention_output = "attention.output.dense";
  const char* attention_norm = "attention.output.LayerNorm";
  const char* intermediate = "intermediate.dense";
  const char* output = "output.dense";
  const char* output_norm = "output.LayerNorm";
};

/// The `config.json` of an architecture like BERT, under BERT's names and with its defaults.
struct TransformerConfig {
  int64_t vocab_size = 30522;
  int64_t hidden_size = 768;
  int64_t embedding_size = 0;  ///< 0 for `hidden_size`.
  int64_t num_hidden_layers = 12;
  int64_t num_attention_heads = 12;
  int64_t intermediate_size = 3072;
  int64_t max_position_embeddings = 512;
  int64_t type_vocab_size = 2;  ///< 0 for no table.
  int64_t pad_token_id = 0;     ///< -1 for none.
  double hidden_dropout_prob = 0.1;
  double attention_probs_dropout_prob = 0.1;
  double layer_norm_eps = 1e-12;
  double initializer_range = 0.02;
  ActivationFunction activation = exact_gelu;

  LayerNames names = {};
  bool drops_attention_output = true;
  bool drops_output = true;
  bool has_positions = true;
  bool positions_follow_padding = false;  ///< As in RoBERTa, position ids start after `pad_token_id` and skip padding.
  bool checkpointing = false;
};

/// Self-attention and a feed-forward network, each followed by a layer norm.
class TransformerLayer : public BackboneLayer {
 public:
  explicit TransformerLayer(const TransformerConfig& config);

 protected:
  [[nodiscard]] const TransformerConfig& config() const { return config_; }
  [[nodiscard]] const std::shared_ptr<LoadedLinear>& query() const { return query_; }
  [[nodiscard]] const std::shared_ptr<LoadedLinear>& key() const { return key_; }

 private:
  /// By default `shared` is empty, or has the bias. `projections` is [tokens, 3 * width].
  [[nodiscard]] virtual Scoring scoring(const LayerPass& pass, const Packed& projections, const Tensors& shared) const;
  [[nodiscard]] virtual bool has_plain_scores(const Tensors& shared) const { return shared.empty(); }
  [[nodiscard]] torch::Tensor compute(const LayerPass& pass, const Packed& input, const Tensors& shared) const final;

  TransformerConfig config_;
  std::shared_ptr<LoadedLinear> query_;
  std::shared_ptr<LoadedLinear> key_;
  std::shared_ptr<LoadedLinear> value_;
  std::shared_ptr<LoadedLinear> attention_output_;
  std::shared_ptr<LoadedLayerNorm> attention_norm_;
  std::shared_ptr<LoadedLinear> intermediate_;
  std::shared_ptr<LoadedLinear> output_;
  std::shared_ptr<LoadedLayerNorm> output_norm_;
};

}  // namespace trainer
