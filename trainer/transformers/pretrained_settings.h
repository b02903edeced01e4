#pragma once

#include <torch/types.h>

#include <string>

#include "trainer/base/api.h"
#include "trainer/io/pretrained.h"

namespace trainer {

using ActivationFunction = torch::Tensor (*)(const torch::Tensor&);

/// BERT's activation, which has fused kernels.
[[nodiscard]] torch::Tensor exact_gelu(const torch::Tensor& input);

/// The values of a pretrained model's `config.json`. A wrong or unsupported one is `invalid-pretrained`, and an absent
/// one is its `fallback`.
class TRAINER_API PretrainedSettings {
 public:
  PretrainedSettings(std::string name, Json values) : name_(std::move(name)), values_(std::move(values)) {}
  explicit PretrainedSettings(const PretrainedFile& file) : PretrainedSettings(file.name, file.json()) {}

  [[nodiscard]] Json get(const char* key, const Json& fallback) const { return values_.value(key, fallback); }
  [[nodiscard]] int64_t integer(const char* key, int64_t fallback, int64_t least = 1, int64_t most = 1 << 24) const;
  /// A null value also gives `fallback`.
  [[nodiscard]] double number(const char* key, double fallback, double most = 1) const;
  [[nodiscard]] bool flag(const char* key, bool fallback) const;
  [[nodiscard]] ActivationFunction activation(const char* key, const char* fallback) const;
  /// `pad_token_id`, or -1 for none.
  [[nodiscard]] int64_t padding_id(int64_t fallback, int64_t vocab_size) const;

  void require(const char* key, const Json& supported) const;
  [[noreturn]] void refuse(const char* key, const std::string& why) const;

 private:
  std::string name_;
  Json values_;
};

}  // namespace trainer
