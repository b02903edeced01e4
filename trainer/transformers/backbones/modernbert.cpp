#include "trainer/kernels/attention.h"
#include "trainer/kernels/dropout.h"
#include "trainer/kernels/rotary.h"
#include "trainer/transformers/backbones/layer.h"

namespace trainer {
namespace {

struct ModernBertConfig {
  int64_t width;
  int64_t heads;
  int64_t intermediate;
  double epsilon;
  double attention_dropout;
  double mlp_dropout;
  bool has_norm_bias;
  bool has_attention_bias;
  bool has_mlp_bias;
  bool checkpointing;
  ActivationFunction activation;

  explicit ModernBertConfig(const BackboneSetup& setup)
      : width(setup.settings.integer("hidden_size", 768)),
        heads(setup.settings.integer("num_attention_heads", 12)),
        intermediate(setup.settings.integer("intermediate_size", 1152)),
        epsilon(setup.settings.number("norm_eps", 1e-5)),
        attention_dropout(setup.attention_dropout.value_or(setup.settings.number("attention_dropout", 0))),
        mlp_dropout(setup.hidden_dropout.value_or(setup.settings.number("mlp_dropout", 0))),
        has_norm_bias(setup.settings.flag("norm_bias", false)),
        has_attention_bias(setup.settings.flag("attention_bias", false)),
        has_mlp_bias(setup.settings.flag("mlp_bias", false)),
        checkpointing(setup.checkpointing),
        activation(setup.settings.activation("hidden_activation", "gelu")) {
    if (width % (2 * heads) != 0) {
      setup.settings.refuse("num_attention_heads", "it must divide half of the hidden size");
    }
  }

  std::shared_ptr<LoadedLayerNorm> add_norm(torch::nn::Module& parent, const char* path) const {
    return add_layer<LoadedLayerNorm>(parent, path, width, epsilon, has_norm_bias);
  }
};

/// Attention with rotary positions and a gated feed-forward network, each after a layer norm. `shared` has the angles.
class ModernBertLayer final : public BackboneLayer {
 public:
  ModernBertLayer(const ModernBertConfig& config, bool is_first, std::optional<int64_t> window)
      : BackboneLayer(config.checkpointing),
        config_(config),
        window_(window),
        attention_norm_(is_first ? nullptr : config.add_norm(*this, "attn_norm")),
        projection_(
            add_layer<LoadedLinear>(*this, "attn.Wqkv", config.width, 3 * config.width, config.has_attention_bias)),
        attention_output_(
            add_layer<LoadedLinear>(*this, "attn.Wo", config.width, config.width, config.has_attention_bias)),
        mlp_norm_(config.add_norm(*this, "mlp_norm")),
        intermediate_(
            add_layer<LoadedLinear>(*this, "mlp.Wi", config.width, 2 * config.intermediate, config.has_mlp_bias)),
        output_(add_layer<LoadedLinear>(*this, "mlp.Wo", config.intermediate, config.width, config.has_mlp_bias)) {}

  [[nodiscard]] bool is_local() const { return window_.has_value(); }

 private:
  [[nodiscard]] torch::Tensor compute(const LayerPass& pass, const Packed& input,
                                      const Tensors& shared) const override {
    const std::vector<LinearMap> maps = pass.join({{projection_}, {attention_output_}, {intermediate_}, {output_}});
    const auto wanted = [&](const torch::Tensor& all) {
      return pass.first_only ? input.with(all).first_tokens() : all;
    };
    const double dropout = pass.rate(config_.attention_dropout);

    const torch::Tensor normalized = attention_norm_ ? pass.normalize(*attention_norm_, input.values) : input.values;
    const Packed projections = input.with(rotate_queries_and_keys(linear(normalized, maps[0]), shared.front()));
    const torch::Tensor attended = wanted(attend_with({.window = window_}, projections, config_.heads, dropout));
    const torch::Tensor middle = wanted(input.values) + drop_out(linear(attended, maps[1]), dropout);

    const torch::Tensor gated = gate(linear(pass.normalize(*mlp_norm_, middle), maps[2]));
    return middle + linear(drop_out(gated, pass.rate(config_.mlp_dropout)), maps[3]);
  }

  [[nodiscard]] torch::Tensor gate(const torch::Tensor& both) const {
    if (config_.activation == exact_gelu) return gated_gelu(both);
    const Tensors halves = both.chunk(2, 1);
    return config_.activation(halves[0]) * halves[1];
  }

  ModernBertConfig config_;
  std::optional<int64_t> window_;
  std::shared_ptr<LoadedLayerNorm> attention_norm_;
  std::shared_ptr<LoadedLinear> projection_;
  std::shared_ptr<LoadedLinear> attention_output_;
  std::shared_ptr<LoadedLayerNorm> mlp_norm_;
  std::shared_ptr<LoadedLinear> intermediate_;
  std::shared_ptr<LoadedLinear> output_;
};

/// The RoPE base for one layer type. `transformers` 5 saves it under `rope_parameters`, and 4 under `old_key`.
double rope_theta(const PretrainedSettings& settings, const char* kind, const char* old_key, double fallback) {
  constexpr double kLargest = 1e15;
  const double theta = settings.number(old_key, fallback, kLargest);
  const Json all = settings.get("rope_parameters", nullptr);
  const Json for_kind = all.is_object() ? all.value(kind, Json()) : Json();
  if (theta == 0) settings.refuse(old_key, "it must be above 0");
  if (for_kind.is_null()) return theta;
  const bool is_plain = for_kind.is_object() && for_kind.value("rope_type", Json("default")) == "default" &&
                        for_kind.value("rope_theta", Json(theta)).is_number() &&
                        for_kind.value("rope_theta", theta) > 0;
  if (!is_plain) {
    settings.refuse("rope_parameters",
                    R"(only the `rope_type` "default", with a positive number as `rope_theta`, is supported)");
  }
  return for_kind.value("rope_theta", theta);
}

bool is_local_layer(const PretrainedSettings& settings, int64_t index) {
  const Json types = settings.get("layer_types", nullptr);
  if (types.is_null()) return index % settings.integer("global_attn_every_n_layers", 3) != 0;
  const Json type = types.is_array() && index < std::ssize(types) ? types[static_cast<size_t>(index)] : Json();
  if (type != "full_attention" && type != "sliding_attention") {
    settings.refuse("layer_types", R"(it needs "full_attention" or "sliding_attention" for each layer)");
  }
  return type == "sliding_attention";
}

class ModernBert final : public Backbone {
 public:
  explicit ModernBert(const BackboneSetup& setup)
      : config_(setup),
        dropout_(setup.hidden_dropout.value_or(setup.settings.number("embedding_dropout", 0))),
        global_theta_(rope_theta(setup.settings, "full_attention", "global_rope_theta", 160000)),
        local_theta_(rope_theta(setup.settings, "sliding_attention", "local_rope_theta", 10000)) {
    const PretrainedSettings& settings = setup.settings;
    settings.require("rope_scaling", nullptr);
    describe_architecture(settings);
    words_ = add_layer<LoadedEmbedding>(*this, "embeddings.tok_embeddings", architecture_.word_pieces, config_.width,
                                        settings.padding_id(50283, architecture_.word_pieces));
    norm_ = config_.add_norm(*this, "embeddings.norm");
    const int64_t window = settings.integer("local_attention", 128) / 2;
    for (int64_t i = 0; i < architecture_.layers; ++i) {
      layers_.push_back(add_layer<ModernBertLayer>(*this, "layers." + std::to_string(i), config_, i == 0,
                                                   is_local_layer(settings, i) ? std::optional(window) : std::nullopt));
    }
    final_norm_ = config_.add_norm(*this, "final_norm");
  }

  [[nodiscard]] Tensors forward(const Packed& token_ids, const torch::Tensor& /*type_ids*/,
                                States wanted) const override {
    const int64_t head_width = config_.width / config_.heads;
    const torch::Tensor global = rotary_angles(token_ids.layout->positions, head_width, global_theta_);
    const torch::Tensor local = rotary_angles(token_ids.layout->positions, head_width, local_theta_);
    const Packed embedded = token_ids.with(drop_out((*norm_)((*words_)(token_ids.values)), dropout_, is_training()));
    Tensors states =
        run_layers(embedded, layers_.size(), wanted, [&](size_t index, const Packed& input, bool first_only) {
          return layers_[index]->forward(input, first_only, {layers_[index]->is_local() ? local : global});
        });
    states.back() = (*final_norm_)(states.back());
    return states;
  }

 private:
  void describe_architecture(const PretrainedSettings& settings) {
    const HeadShape head{.hidden = "head.dense",
                         .activation = settings.activation("classifier_activation", "gelu"),
                         .dropout = settings.number("classifier_dropout", 0),
                         .norm = "head.norm",
                         .norm_epsilon = config_.epsilon,
                         .has_hidden_bias = settings.flag("classifier_bias", false),
                         .has_norm_bias = config_.has_norm_bias};
    architecture_ = {.class_name = "ModernBert",
                     .prefix = "model",
                     .width = config_.width,
                     .layers = settings.integer("num_hidden_layers", 22, 0),
                     .word_pieces = settings.integer("vocab_size", 50368),
                     .positions = settings.integer("max_position_embeddings", 8192),
                     .initializer_range = settings.number("initializer_range", 0.02),
                     .lora_targets = {"Wqkv"},
                     .sequence_head = head,
                     .token_head = head};
    const Json pooling = settings.get("classifier_pooling", "cls");
    if (pooling != "cls" && pooling != "mean") settings.refuse("classifier_pooling", R"(it must be "cls" or "mean")");
    architecture_.sequence_head.reads_mean = pooling == "mean";
  }

  ModernBertConfig config_;
  double dropout_;
  double global_theta_;
  double local_theta_;
  std::shared_ptr<LoadedEmbedding> words_;
  std::shared_ptr<LoadedLayerNorm> norm_;
  std::vector<std::shared_ptr<ModernBertLayer>> layers_;
  std::shared_ptr<LoadedLayerNorm> final_norm_;
};

}  // namespace

void register_modernbert(Registry& registry) { add_backbone<ModernBert>(registry, "modernbert", "ModernBERT."); }

}  // namespace trainer
