#pragma once

#include <optional>
#include <string>

#include "trainer/io/pretrained.h"
#include "trainer/nn/safetensors.h"

namespace trainer {

/// A BERT's `config.json`, with the defaults of `transformers`.
struct BertConfig {
  int64_t vocab_size = 30522;
  int64_t hidden_size = 768;
  int64_t num_hidden_layers = 12;
  int64_t num_attention_heads = 12;
  int64_t intermediate_size = 3072;
  int64_t max_position_embeddings = 512;
  int64_t type_vocab_size = 2;
  int64_t pad_token_id = 0;  ///< -1 for none.
  double hidden_dropout_prob = 0.1;
  double attention_probs_dropout_prob = 0.1;
  double layer_norm_eps = 1e-12;
  double initializer_range = 0.02;
  torch::Tensor (*activation)(const torch::Tensor&) = nullptr;

  /// Another architecture, or a feature that we do not compute, is `invalid-pretrained`.
  [[nodiscard]] static BertConfig read(const std::string& model, PretrainedStore& pretrained);
};

/// The model's weights under the names of a bare `BertModel`, whatever head they were saved with.
/// Nothing while an archive is loaded.
[[nodiscard]] std::optional<SafetensorsFile> open_bert_checkpoint(const std::string& model,
                                                                  PretrainedStore& pretrained);

}  // namespace trainer
