#include <cmath>

#include "trainer/kernels/dropout.h"
#include "trainer/transformers/backbones/transformer.h"

namespace trainer {
namespace {

/// Whether a setting that is a list, or a string such as "c2p|p2c", has `word`.
bool lists_word(const Json& setting, std::string_view word) {
  std::string text = to_text(setting);
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return text.find(word) != std::string::npos;
}

/// The settings of DeBERTa's relative position attention.
struct RelativeAttention {
  bool is_on;
  bool content_to_position;
  bool position_to_content;
  bool shares_projections;
  int64_t buckets;  ///< For each direction. Without them, each distance has its own row.
  int64_t max_distance;

  explicit RelativeAttention(const PretrainedSettings& settings)
      : is_on(settings.flag("relative_attention", false)),
        content_to_position(lists_word(settings.get("pos_att_type", nullptr), "c2p")),
        position_to_content(lists_word(settings.get("pos_att_type", nullptr), "p2c")),
        shares_projections(settings.flag("share_att_key", false)),
        buckets(settings.integer("position_buckets", -1, -1)),
        max_distance(settings.integer("max_relative_positions", -1, -1)) {
    if (max_distance < 1) max_distance = settings.integer("max_position_embeddings", 512);
  }

  [[nodiscard]] int64_t span() const { return buckets > 0 ? buckets : max_distance; }

  /// The table's row for each distance from 1 - `length` to `length` - 1, on the host. Long distances share rows.
  [[nodiscard]] torch::Tensor rows(int64_t length) const {
    torch::Tensor distances = torch::arange(1 - length, length);
    if (const int64_t exact = buckets / 2; exact > 0) {
      const torch::Tensor range =
          torch::tensor(static_cast<double>(max_distance - 1) / static_cast<double>(exact), torch::kFloat32).log();
      const torch::Tensor far = ((distances.abs().clamp_min(exact) / exact).log() / range * (exact - 1)).ceil() + exact;
      distances = torch::where(distances.abs() <= exact, distances, far.to(torch::kInt64) * distances.sign());
    }
    return (distances + span()).clamp(0, (2 * span()) - 1);
  }
};

/// Disentangled attention: the scores add content-to-position and position-to-content terms. `shared` has the relative
/// position embeddings, [distances, width], and for each of the two terms its gather indices into [tokens * distances].
class DebertaLayer final : public TransformerLayer {
 public:
  DebertaLayer(const TransformerConfig& config, const RelativeAttention& relative) : TransformerLayer(config) {
    const auto projection = [&](bool is_wanted, const std::shared_ptr<LoadedLinear>& own, const char* path) {
      terms_ += is_wanted ? 1 : 0;
      if (!is_wanted || !relative.is_on) return std::shared_ptr<LoadedLinear>();
      return relative.shares_projections ? own
                                         : add_layer<LoadedLinear>(*this, path, config.hidden_size, config.hidden_size);
    };
    distance_projections_ = {projection(relative.content_to_position, key(), "attention.self.pos_key_proj"),
                             projection(relative.position_to_content, query(), "attention.self.pos_query_proj")};
  }

 private:
  [[nodiscard]] bool has_plain_scores(const Tensors& /*shared*/) const override { return terms_ == 1; }

  [[nodiscard]] Scoring scoring(const LayerPass& pass, const Packed& projections,
                                const Tensors& shared) const override {
    const int64_t heads = config().num_attention_heads;
    const int64_t head_width = config().hidden_size / heads;
    const double scale = 1 / std::sqrt(static_cast<double>(head_width * terms_));
    if (shared.empty()) return {.scale = scale};

    const auto by_head = [&](const torch::Tensor& rows) {
      return rows.unflatten(1, {heads, head_width}).transpose(0, 1);
    };
    const torch::Tensor distances = drop_out(shared[0], pass.rate(config().hidden_dropout_prob));
    const Tensors contents = projections.values.chunk(3, 1);
    torch::Tensor bias;
    for (size_t i = 0; i < distance_projections_.size(); ++i) {
      if (!distance_projections_[i]) continue;
      const torch::Tensor projected = linear(distances, pass.join({{distance_projections_[i]}}).front()) * scale;
      const torch::Tensor products = by_head(contents[i]).bmm(by_head(projected).transpose(1, 2));
      const torch::Tensor term = products.flatten(1).gather(1, shared[i + 1].expand({heads, -1}));
      bias = bias.defined() ? bias + term : term;
    }
    return {.scale = scale, .bias = bias.view({heads, projections.values.size(0), projections.layout->longest})};
  }

  int64_t terms_ = 1;
  LayerPass::Group distance_projections_;  ///< For the queries and for the keys. Either may be null.
};

/// The larger v2 models add a convolution of the embeddings to the first layer's output.
class DebertaConvolution final : public torch::nn::Module {
 public:
  DebertaConvolution(const TransformerConfig& config, const PretrainedSettings& settings)
      : groups_(settings.integer("conv_groups", 1)),
        dropout_(config.hidden_dropout_prob),
        activation_(settings.activation("conv_act", "tanh")) {
    const int64_t width = config.hidden_size;
    const int64_t size = settings.integer("conv_kernel_size", 0);
    if (size % 2 == 0) settings.refuse("conv_kernel_size", "it must be odd");
    if (width % groups_ != 0) settings.refuse("conv_groups", "it must divide the hidden size");
    const auto convolution = add_layer<torch::nn::Module>(*this, "conv");
    weight_ = convolution->register_parameter("weight", torch::empty({width, width / groups_, size}));
    bias_ = convolution->register_parameter("bias", torch::empty({width}));
    norm_ = add_layer<LoadedLayerNorm>(*this, "LayerNorm", width, config.layer_norm_eps);
  }

  [[nodiscard]] torch::Tensor forward(const Packed& embedded, const torch::Tensor& residual) const {
    const torch::Tensor padded =
        torch::conv1d(embedded.padded().transpose(1, 2), weight_, bias_, 1, weight_.size(2) / 2, 1, groups_);
    const torch::Tensor convolved = embedded.with_padded(padded.transpose(1, 2)).values;
    return (*norm_)(residual + activation_(drop_out(convolved, dropout_, is_training())));
  }

 private:
  int64_t groups_;
  double dropout_;
  ActivationFunction activation_;
  torch::Tensor weight_;
  torch::Tensor bias_;
  std::shared_ptr<LoadedLayerNorm> norm_;
};

class Deberta final : public Transformer {
 public:
  explicit Deberta(const BackboneSetup& setup)
      : Transformer(read(setup), "DebertaV2", "deberta"), relative_(setup.settings) {
    const PretrainedSettings& settings = setup.settings;
    const int64_t width = config().hidden_size;
    settings.require("attention_head_size", width / config().num_attention_heads);
    if (config().embedding_size != width) add_projection("embeddings.embed_proj", /*before_norm=*/true);
    add_layers<DebertaLayer>("encoder.layer", relative_);
    if (relative_.is_on) {
      distances_ = add_layer<LoadedEmbedding>(*this, "encoder.rel_embeddings", 2 * relative_.span(), width);
    }
    if (lists_word(settings.get("norm_rel_ebd", nullptr), "layer_norm")) {
      distance_norm_ = add_layer<LoadedLayerNorm>(*this, "encoder.LayerNorm", width, config().layer_norm_eps);
    }
    if (settings.integer("conv_kernel_size", 0, 0) > 0) {
      convolution_ = add_layer<DebertaConvolution>(*this, "encoder.conv", config(), settings);
    }
    architecture_.lora_targets = {"query_proj", "value_proj"};
    architecture_.sequence_head = {"pooler.dense", settings.activation("pooler_hidden_act", "gelu"),
                                   settings.number("cls_dropout", config().hidden_dropout_prob),
                                   settings.number("pooler_dropout", 0)};
    architecture_.token_head = {.dropout = config().hidden_dropout_prob};
  }

 protected:
  [[nodiscard]] torch::Tensor run_layer(size_t index, const Packed& input, bool first_only,
                                        const Tensors& shared) const override {
    if (index > 0 || !convolution_) return Transformer::run_layer(index, input, first_only, shared);
    const Packed output = input.with(convolution_->forward(input, Transformer::run_layer(index, input, false, shared)));
    return first_only ? output.first_tokens() : output.values;
  }

 private:
  static TransformerConfig read(const BackboneSetup& setup) {
    const LayerNames names{"attention.self.query_proj", "attention.self.key_proj", "attention.self.value_proj"};
    return read_transformer_config(setup, {.vocab_size = 128100,
                                           .hidden_size = 1536,
                                           .embedding_size = setup.settings.integer("embedding_size", 0, 0),
                                           .num_hidden_layers = 24,
                                           .num_attention_heads = 24,
                                           .intermediate_size = 6144,
                                           .type_vocab_size = 0,
                                           .layer_norm_eps = 1e-7,
                                           .names = names,
                                           .has_positions = setup.settings.flag("position_biased_input", true)});
  }

  // Only the rows of the table that this batch's distances reach are projected.
  [[nodiscard]] Tensors shared_inputs(const Layout& layout) const override {
    if (!distances_ || layout.longest == 0 || !(relative_.content_to_position || relative_.position_to_content)) {
      return {};
    }
    const torch::Tensor rows = relative_.rows(layout.longest);
    const auto first = rows.min().item<int64_t>();
    const int64_t count = rows.max().item<int64_t>() - first + 1;
    const torch::Tensor reached = distances_->weight.narrow(0, first, count);

    const int64_t tokens = layout.positions.size(0);
    const torch::Tensor key_offsets =
        torch::arange(layout.longest, layout.positions.options()) - layout.positions.unsqueeze(1);
    const torch::Tensor row = send_to(key_offsets.device(), rows - first).take(layout.longest - 1 - key_offsets);
    const torch::Tensor query = torch::arange(tokens, key_offsets.options()).unsqueeze(1);
    const torch::Tensor key =
        (query + key_offsets).clamp_max(tokens - 1);  // Attention ignores those past a sequence's end.
    return {distance_norm_ ? (*distance_norm_)(reached) : reached, ((query * count) + row).view({1, -1}),
            ((key * count) + row).view({1, -1})};
  }

  RelativeAttention relative_;
  std::shared_ptr<LoadedEmbedding> distances_;
  std::shared_ptr<LoadedLayerNorm> distance_norm_;
  std::shared_ptr<DebertaConvolution> convolution_;
};

}  // namespace

void register_deberta(Registry& registry) {
  add_backbone<Deberta>(registry, "deberta-v2", "DeBERTa-v2 and DeBERTa-v3.");
}

}  // namespace trainer
