#pragma once

#include <optional>
#include <string>

#include "trainer/nn/module.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

/// BERT's activation, which has a fused kernel.
[[nodiscard]] torch::Tensor exact_gelu(const torch::Tensor& input);

/// A pretrained model's `config.json`, under BERT's names and with the defaults of `transformers`.
struct TransformerConfig {
  /// XLM-RoBERTa is RoBERTa with another tokenizer.
  enum class Family { bert, roberta, distilbert };

  Family family = Family::bert;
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
  [[nodiscard]] static TransformerConfig read(const std::string& model, PretrainedStore& pretrained);

  /// RoBERTa's positions begin after its padding id.
  [[nodiscard]] int64_t first_position() const { return family == Family::roberta ? pad_token_id + 1 : 0; }
};

/// Where a transformer's initial weights come from.
struct WeightsOptions {
  bool load_weights = true;
  std::optional<std::string> override_weights_file = std::nullopt;
  std::optional<std::string> override_weights_strip_prefix = std::nullopt;

  void describe(Fields& field);

  /// The weights under the names of a bare encoder, whatever head they were saved with. Nothing if none are wanted.
  [[nodiscard]] std::optional<WeightsFile> open(const std::string& model, const BuildContext& context) const;
};

}  // namespace trainer
