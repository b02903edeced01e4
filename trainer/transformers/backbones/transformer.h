#pragma once

#include <map>

#include "trainer/transformers/backbones/transformer_layer.h"

namespace trainer {

/// Reads `config.json` over an architecture's defaults. `keys` maps BERT's key names to the architecture's, or to null
/// for a key that it does not have.
[[nodiscard]] TransformerConfig read_transformer_config(const BackboneSetup& setup, TransformerConfig config,
                                                        const std::map<std::string, const char*>& keys = {});

/// What the architectures like BERT share: normalized embeddings of words, positions and types, and then layers.
/// A subclass adds the layers, and completes the `Architecture`.
class Transformer : public Backbone {
 public:
  [[nodiscard]] Tensors forward(const Packed& token_ids, const torch::Tensor& type_ids, States wanted) const final;

 protected:
  Transformer(const TransformerConfig& config, std::string class_name, std::string prefix);

  [[nodiscard]] const TransformerConfig& config() const { return config_; }
  /// A layer may be added several times.
  void append(std::shared_ptr<TransformerLayer> layer);
  /// Adds `num_hidden_layers` layers under `path`.
  template <class Layer = TransformerLayer, class... Arguments>
  void add_layers(const std::string& path, const Arguments&... arguments) {
    for (int64_t i = 0; i < config_.num_hidden_layers; ++i) {
      append(add_layer<Layer>(*this, path + "." + std::to_string(i), config_, arguments...));
    }
  }
  void add_pooler(const BackboneSetup& setup, const std::string& path = "pooler.dense");
  /// From `embedding_size` to `hidden_size`: after the embeddings' dropout, or without a bias before their norm.
  void add_projection(const std::string& path, bool before_norm = false);

  [[nodiscard]] virtual torch::Tensor run_layer(size_t index, const Packed& input, bool first_only,
                                                const Tensors& shared) const;

 private:
  /// The tensors that every layer receives as `shared`.
  [[nodiscard]] virtual Tensors shared_inputs(const Layout& /*layout*/) const { return {}; }
  [[nodiscard]] torch::Tensor positions_of(const Packed& token_ids) const;
  [[nodiscard]] torch::Tensor embed(const Packed& token_ids, const torch::Tensor& type_ids) const;

  TransformerConfig config_;
  std::shared_ptr<LoadedEmbedding> words_;
  std::shared_ptr<LoadedEmbedding> positions_;
  std::shared_ptr<LoadedEmbedding> types_;
  std::shared_ptr<LoadedLayerNorm> norm_;
  std::shared_ptr<LoadedLinear> early_projection_;
  std::shared_ptr<LoadedLinear> late_projection_;
  std::vector<std::shared_ptr<TransformerLayer>> layers_;
};

/// RoBERTa's sequence classification head, which ELECTRA and MPNet use too.
[[nodiscard]] HeadShape two_layer_head(ActivationFunction activation, double dropout);

}  // namespace trainer
