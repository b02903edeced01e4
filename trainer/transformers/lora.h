#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/transformers/backbone.h"
#include "trainer/weights/weights_file.h"

namespace trainer {

/// Layers as `peft` names them: by a list of name suffixes, or by one regex for the whole name.
struct LayerChoice {
  std::vector<std::string> suffixes;
  std::optional<Regex> regex;

  [[nodiscard]] bool has(const std::string& name) const;
};

template <>
struct Codec<LayerChoice> {
  static void read(const Node& node, LayerChoice& choice);
  static Json schema();
};

/// The options of `peft`'s `LoraConfig`.
struct LoraOptions {
  Place place;
  int64_t r = 8;
  double lora_alpha = 8;
  double lora_dropout = 0;
  std::optional<LayerChoice> target_modules;
  std::optional<LayerChoice> exclude_modules;
  std::optional<std::vector<int64_t>> layers_to_transform;
  std::string bias = "none";
  bool use_rslora = false;

  void describe(Fields& field);

  /// Freezes `backbone`, and gives the chosen layers adapters that change nothing yet.
  void apply_to(const Backbone& backbone) const;
};

/// The layers that have an adapter, by name.
[[nodiscard]] std::map<std::string, std::shared_ptr<LoadedLinear>> adapted_layers(const Backbone& backbone);

/// The backbone's state dict with each adapter merged into its layer's weight.
[[nodiscard]] NamedTensors merged_state_of(const Backbone& backbone);

/// The parameters in `model` that LoRA has frozen.
[[nodiscard]] NamedTensors frozen_by_lora(const torch::nn::Module& model);

}  // namespace trainer
