#include "trainer/nn/bert_checkpoint.h"

#include <format>

namespace trainer {
namespace {

using Activation = torch::Tensor (*)(const torch::Tensor&);

Activation activation_named(const Json& name) {
  if (name == "gelu") return [](const torch::Tensor& x) { return torch::gelu(x); };
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") {
    return [](const torch::Tensor& x) { return torch::gelu(x, "tanh"); };
  }
  if (name == "relu") return [](const torch::Tensor& x) { return torch::relu(x); };
  if (name == "silu" || name == "swish") return [](const torch::Tensor& x) { return torch::silu(x); };
  return nullptr;
}

/// Reads `config.json`'s values, and refuses those that we cannot honour.
class BertSettings {
 public:
  explicit BertSettings(const PretrainedFile& file) : name_(file.name), json_(file.json()) {}

  [[nodiscard]] Json get(const char* key, const Json& fallback) const { return json_.value(key, fallback); }

  void require(const char* key, const Json& supported) const {
    if (get(key, supported) != supported) refuse(key, "only " + to_text(supported) + " is supported");
  }

  template <class Number>
  void read(const char* key, Number& value, double least, double most) const {
    const Json given = get(key, value);
    const bool typed = std::is_integral_v<Number> ? given.is_number_integer() : given.is_number();
    if (!typed || given < least || given > most) {
      refuse(key, std::format("it must be a number from {} to {}", least, most));
    }
    value = given.get<Number>();
  }

  [[noreturn]] void refuse(const char* key, const std::string& why) const {
    throw Error(Code::invalid_pretrained,
                std::format("`{}` has `{}: {}`; {}", name_, key, to_text(get(key, nullptr)), why));
  }

 private:
  std::string name_;
  Json json_;
};

}  // namespace

BertConfig BertConfig::read(const std::string& model, PretrainedStore& pretrained) {
  constexpr double kLargest = 1 << 24;
  const BertSettings settings(pretrained.get(model, "config.json"));
  settings.require("model_type", "bert");
  settings.require("position_embedding_type", "absolute");
  settings.require("is_decoder", false);
  settings.require("add_cross_attention", false);

  BertConfig config;
  settings.read("vocab_size", config.vocab_size, 1, kLargest);
  settings.read("hidden_size", config.hidden_size, 1, kLargest);
  settings.read("num_hidden_layers", config.num_hidden_layers, 0, kLargest);
  settings.read("num_attention_heads", config.num_attention_heads, 1, kLargest);
  settings.read("intermediate_size", config.intermediate_size, 1, kLargest);
  settings.read("max_position_embeddings", config.max_position_embeddings, 1, kLargest);
  settings.read("type_vocab_size", config.type_vocab_size, 1, kLargest);
  settings.read("hidden_dropout_prob", config.hidden_dropout_prob, 0, 1);
  settings.read("attention_probs_dropout_prob", config.attention_probs_dropout_prob, 0, 1);
  settings.read("initializer_range", config.initializer_range, 0, kLargest);
  settings.read("layer_norm_eps", config.layer_norm_eps, 0, 1);
  if (settings.get("pad_token_id", 0).is_null()) {
    config.pad_token_id = -1;
  } else {
    settings.read("pad_token_id", config.pad_token_id, -1, static_cast<double>(config.vocab_size - 1));
  }
  if (config.hidden_size % config.num_attention_heads != 0) {
    settings.refuse("num_attention_heads", "it must divide `hidden_size`");
  }
  config.activation = activation_named(settings.get("hidden_act", "gelu"));
  if (config.activation == nullptr) settings.refuse("hidden_act", "that activation is not supported");
  return config;
}

std::optional<SafetensorsFile> open_bert_checkpoint(const std::string& model, PretrainedStore& pretrained) {
  const std::optional<PretrainedFile> weights = pretrained.weights(model);
  if (!weights) return std::nullopt;
  SafetensorsFile file(weights->name, weights->content);
  file.rename([](const std::string& stored) {
    const std::string name = stored.starts_with("bert.") ? stored.substr(std::strlen("bert.")) : stored;
    const std::string module = name.substr(0, name.rfind('.'));
    if (name.ends_with("LayerNorm.gamma")) return module + ".weight";  // TensorFlow's names.
    return name.ends_with("LayerNorm.beta") ? module + ".bias" : name;
  });
  return file;
}

}  // namespace trainer
