#include "trainer/transformers/pretrained_settings.h"

#include <fmt/format.h>

namespace trainer {

torch::Tensor exact_gelu(const torch::Tensor& input) { return torch::gelu(input); }

int64_t PretrainedSettings::integer(const char* key, int64_t fallback, int64_t least, int64_t most) const {
  const Json given = get(key, fallback);
  if (!given.is_number_integer() || given < least || given > most) {
    refuse(key, fmt::format("it must be an integer from {} to {}", least, most));
  }
  return given.get<int64_t>();
}

double PretrainedSettings::number(const char* key, double fallback, double most) const {
  const Json given = get(key, nullptr);
  if (given.is_null()) return fallback;
  if (!given.is_number() || given < 0 || given > most) {
    refuse(key, fmt::format("it must be a number from 0 to {}", most));
  }
  return given.get<double>();
}

bool PretrainedSettings::flag(const char* key, bool fallback) const {
  const Json given = get(key, fallback);
  if (!given.is_boolean()) refuse(key, "it must be true or false");
  return given.get<bool>();
}

ActivationFunction PretrainedSettings::activation(const char* key, const char* fallback) const {
  const Json name = get(key, fallback);
  if (name == "gelu") return exact_gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh") {
    return [](const torch::Tensor& x) { return torch::gelu(x, "tanh"); };
  }
  if (name == "relu") return torch::relu;
  if (name == "tanh") return torch::tanh;
  if (name == "silu" || name == "swish") return torch::silu;
  refuse(key, "that activation is not supported");
}

int64_t PretrainedSettings::padding_id(int64_t fallback, int64_t vocab_size) const {
  return get("pad_token_id", fallback).is_null() ? -1 : integer("pad_token_id", fallback, -1, vocab_size - 1);
}

void PretrainedSettings::require(const char* key, const Json& supported) const {
  if (get(key, supported) != supported) refuse(key, "only " + to_text(supported) + " is supported");
}

void PretrainedSettings::refuse(const char* key, const std::string& why) const {
  throw Error(Code::invalid_pretrained,
              fmt::format("`{}` has `{}: {}`; {}", name_, key, to_text(get(key, nullptr)), why));
}

}  // namespace trainer
