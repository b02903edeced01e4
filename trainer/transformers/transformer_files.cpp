#include "trainer/transformers/transformer_files.h"

#include <fmt/format.h>

namespace trainer {
namespace {

decltype(TransformerConfig::activation) activation_named(const Json& name) {
  if (name == "gelu") return exact_gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") {
    return [](const torch::Tensor& x) { return torch::gelu(x, "tanh"); };
  }
  if (name == "relu") return [](const torch::Tensor& x) { return torch::relu(x); };
  if (name == "silu" || name == "swish") return [](const torch::Tensor& x) { return torch::silu(x); };
  return nullptr;
}

/// Reads `config.json`'s values, and rejects those that are not supported.
class TransformerSettings {
 public:
  explicit TransformerSettings(const PretrainedFile& file) : name_(file.name), json_(file.json()) {}

  [[nodiscard]] Json get(const char* key, const Json& fallback) const { return json_.value(key, fallback); }

  void require(const char* key, const Json& supported) const {
    if (get(key, supported) != supported) refuse(key, "only " + to_text(supported) + " is supported");
  }

  template <class Number>
  void read(const char* key, Number& value, double least, double most) const {
    const Json given = get(key, value);
    const bool typed = std::is_integral_v<Number> ? given.is_number_integer() : given.is_number();
    if (!typed || given < least || given > most) {
      refuse(key, fmt::format("it must be a number from {} to {}", least, most));
    }
    value = given.get<Number>();
  }

  [[noreturn]] void refuse(const char* key, const std::string& why) const {
    throw Error(Code::invalid_pretrained,
                fmt::format("`{}` has `{}: {}`; {}", name_, key, to_text(get(key, nullptr)), why));
  }

 private:
  std::string name_;
  Json json_;
};

TransformerConfig defaults_for(const TransformerSettings& settings) {
  const Json type = settings.get("model_type", "bert");
  if (type == "roberta" || type == "xlm-roberta") {
    return {.family = TransformerConfig::Family::roberta, .pad_token_id = 1};
  }
  if (type == "distilbert") return {.family = TransformerConfig::Family::distilbert, .num_hidden_layers = 6};
  if (type != "bert") {
    settings.refuse("model_type", R"(only "bert", "roberta", "xlm-roberta" and "distilbert" are supported)");
  }
  return {};
}

std::string bare_name(const std::string& stored) {
  static const Regex prefixed(R"(^(?:bert|roberta|distilbert)\.(.*))");
  const std::vector<std::string> parts = prefixed.captures(stored);
  const std::string name = parts.empty() ? stored : parts[1];
  const std::string module = name.substr(0, name.rfind('.'));
  if (name.ends_with("LayerNorm.gamma")) return module + ".weight";  // TensorFlow's names.
  return name.ends_with("LayerNorm.beta") ? module + ".bias" : name;
}

}  // namespace

torch::Tensor exact_gelu(const torch::Tensor& input) { return torch::gelu(input); }

TransformerConfig TransformerConfig::read(const std::string& model, PretrainedStore& pretrained) {
  constexpr double kLargest = 1 << 24;
  const TransformerSettings settings(pretrained.get(model, "config.json"));
  settings.require("position_embedding_type", "absolute");
  for (const char* key : {"is_decoder", "add_cross_attention", "sinusoidal_pos_embds"}) settings.require(key, false);
  settings.require("pruned_heads", Json::object());

  TransformerConfig config = defaults_for(settings);
  const auto named = [&](const char* key, const char* distilled) {
    return config.family == Family::distilbert ? distilled : key;
  };
  settings.read("vocab_size", config.vocab_size, 1, kLargest);
  settings.read(named("hidden_size", "dim"), config.hidden_size, 1, kLargest);
  settings.read(named("num_hidden_layers", "n_layers"), config.num_hidden_layers, 0, kLargest);
  settings.read(named("num_attention_heads", "n_heads"), config.num_attention_heads, 1, kLargest);
  settings.read(named("intermediate_size", "hidden_dim"), config.intermediate_size, 1, kLargest);
  settings.read("max_position_embeddings", config.max_position_embeddings, 1, kLargest);
  settings.read(named("hidden_dropout_prob", "dropout"), config.hidden_dropout_prob, 0, 1);
  settings.read(named("attention_probs_dropout_prob", "attention_dropout"), config.attention_probs_dropout_prob, 0, 1);
  settings.read("initializer_range", config.initializer_range, 0, kLargest);
  if (config.family != Family::distilbert) {
    settings.read("type_vocab_size", config.type_vocab_size, 1, kLargest);
    settings.read("layer_norm_eps", config.layer_norm_eps, 0, 1);
  }
  if (config.family == Family::roberta) {
    settings.read("pad_token_id", config.pad_token_id, 0,
                  static_cast<double>(std::min(config.vocab_size, config.max_position_embeddings) - 1));
  } else if (settings.get("pad_token_id", 0).is_null()) {
    config.pad_token_id = -1;
  } else {
    settings.read("pad_token_id", config.pad_token_id, -1, static_cast<double>(config.vocab_size - 1));
  }
  if (config.hidden_size % config.num_attention_heads != 0) {
    settings.refuse(named("num_attention_heads", "n_heads"), "it must divide the hidden size");
  }
  config.activation = activation_named(settings.get(named("hidden_act", "activation"), "gelu"));
  if (config.activation == nullptr) {
    settings.refuse(named("hidden_act", "activation"), "that activation is not supported");
  }
  return config;
}

void WeightsOptions::describe(Fields& field) {
  field("load_weights", load_weights, "False starts from random weights, and needs no checkpoint.");
  field("override_weights_file", override_weights_file,
        "A file of weights, or a model archive, in place of the checkpoint.");
  field("override_weights_strip_prefix", override_weights_strip_prefix,
        "A prefix to remove from the names in that file.");
}

std::optional<WeightsFile> WeightsOptions::open(const std::string& model, const BuildContext& context) const {
  if (context.restoring || !load_weights) return std::nullopt;
  std::optional<WeightsFile> file;
  if (override_weights_file) {
    file = open_weights(*override_weights_file, context.pretrained.reporter());
    file->rename([prefix = override_weights_strip_prefix.value_or("")](const std::string& name) {
      return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
    });
  } else {
    for (const PretrainedFile& shard : context.pretrained.weights(model)) {
      const WeightsFile part(shard.name, shard.content);
      file ? file->update(part) : void(file = part);
    }
  }
  file.value().rename(bare_name);
  return file;
}

}  // namespace trainer
