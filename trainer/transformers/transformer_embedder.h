#pragma once

#include "trainer/nn/embedders.h"
#include "trainer/transformers/backbone_name.h"
#include "trainer/transformers/initial_weights.h"
#include "trainer/transformers/lora.h"

namespace trainer {

/// The embedder `pretrained_transformer`: a vector for each word piece.
class TransformerEmbedder final : public TokenEmbedder {
 public:
  /// The supported keys of `transformer_kwargs`.
  struct Changes {
    bool add_pooling_layer = true;
    std::optional<double> hidden_dropout_prob;
    std::optional<double> attention_probs_dropout_prob;

    void describe(Fields& field);
  };

  struct Options {
    Place place;
    BackboneName model_name;
    WeightsOptions weights = {};
    std::optional<int64_t> max_length = std::nullopt;
    bool train_parameters = true;
    bool eval_mode = false;
    bool last_layer_only = true;
    std::optional<bool> gradient_checkpointing = std::nullopt;
    std::optional<Changes> transformer_kwargs = std::nullopt;
    std::optional<LoraOptions> lora = std::nullopt;

    void describe(Fields& field);
    /// The options that a model with a head has too.
    void describe_backbone(Fields& field);
    void check() const;
  };

  /// Builds and initializes a head from the same checkpoint. The backbone then has no pooler.
  using HeadBuilder = std::function<void(const Architecture&, InitialWeights&)>;

  TransformerEmbedder(const Options& options, const BuildContext& context, const HeadBuilder& build_head = {});

  Packed forward(const TokenFeatures& features) override;
  Packed forward_first(const TokenFeatures& features) override;
  /// A vector for each word, from the indexer `pretrained_transformer_mismatched`.
  Packed forward_words(const TokenFeatures& features, Pooling pooling);
  void train(bool on) override;

  [[nodiscard]] Width output_width() const override { return {architecture().width, options_.place / "model_name"}; }
  [[nodiscard]] bool is_pretrained() const override { return true; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const std::string& model_name() const { return options_.model_name.name(); }
  [[nodiscard]] const Backbone& backbone() const { return *backbone_; }
  [[nodiscard]] const Architecture& architecture() const { return backbone_->architecture(); }
  /// Returns `tokenizer-mismatch` if the indexer's vocabulary differs from that of the model's own tokenizer.
  [[nodiscard]] std::optional<Diagnostic> check_tokenizer(PretrainedStore& pretrained) const;

 private:
  /// The ids of the tokens and of their types.
  [[nodiscard]] std::pair<const Ids&, const Ids&> inputs(const TokenFeatures& features);
  [[nodiscard]] std::optional<int64_t> window_for(const TokenFeatures& features) const;
  [[nodiscard]] torch::Tensor encode(const Packed& token_ids, const torch::Tensor& type_ids) const;
  void check_positions(const Layout& layout) const;
  void check_fit(int64_t needed, std::optional<int64_t> available, std::string_view what) const;

  Options options_;
  std::shared_ptr<Backbone> backbone_;
  std::vector<torch::Tensor> layer_weights_;  ///< The scalar mix's weights. Empty with `last_layer_only`.
  torch::Tensor mix_scale_;
  std::shared_ptr<const std::vector<std::string>> given_pieces_;  ///< The indexer's word pieces, by id.
};

}  // namespace trainer
