#pragma once

#include <optional>
#include <string>
#include <vector>

#include "trainer/data/packed.h"
#include "trainer/nn/layers.h"
#include "trainer/nn/module.h"
#include "trainer/transformers/pretrained_settings.h"

namespace trainer {

/// A classification head of `transformers`: dropout, a hidden layer, a layer norm, dropout and the output layer
/// (`scores`). The strings are module names, and a layer with an empty name is absent.
struct TRAINER_API HeadShape {
  std::string hidden = {};  ///< Such as "pre_classifier". If it is `Architecture::pooler`, it is saved in the backbone.
  ActivationFunction activation = nullptr;
  double dropout = 0;  ///< Before the output layer.
  double input_dropout = 0;
  std::string scores = "classifier";
  std::string norm = {};
  double norm_epsilon = 0;
  bool has_hidden_bias = true;
  bool has_norm_bias = true;
  bool reads_mean = false;  ///< Pools by the mean of a text's tokens, instead of taking the first.
};

/// What embedders, heads, LoRA and `export` need to know of a backbone.
struct TRAINER_API Architecture {
  std::string class_name;  ///< "Bert", for `BertModel` and `BertForTokenClassification`.
  std::string prefix;      ///< The `base_model_prefix` of `transformers`, such as "bert", without a dot.
  int64_t width = 0;
  int64_t layers = 0;
  int64_t word_pieces = 0;
  std::optional<int64_t> token_types = std::nullopt;  ///< Nothing if it ignores them.
  std::optional<int64_t> positions = std::nullopt;    ///< Nothing if it has no limit.
  double initializer_range = 0.02;
  std::string pooler = {};                     ///< The name of the pooler, which `forward` never runs.
  std::vector<std::string> lora_targets = {};  ///< The default of `target_modules`.
  HeadShape sequence_head = {};
  HeadShape token_head = {};
};

struct TRAINER_API BackboneSetup {
  const PretrainedSettings& settings;
  bool with_pooler = true;
  bool checkpointing = false;  ///< Gradient checkpointing: the backward pass recomputes each layer's activations.
  std::optional<double> hidden_dropout = std::nullopt;  ///< These two replace the rates in `settings`.
  std::optional<double> attention_dropout = std::nullopt;
};

/// Which of a backbone's states a caller reads.
enum class States : uint8_t {
  last,   ///< [tokens, width]
  all,    ///< The same after the embeddings, and after each layer.
  first,  ///< [sequences, width]: the last state of each sequence's first token. No sequence is empty.
};

/// A pretrained encoder on packed tokens, registered under its `model_type`. Its parameters have the names that
/// `transformers` gives them, and start uninitialized. LoRA can adapt each of its `LoadedLinear`s.
class TRAINER_API Backbone : public Module {
 public:
  static constexpr Kind kKind{"backbone"};
  using Factory = FactoryOf<Backbone, const BackboneSetup&>;

  /// `type_ids` is [tokens], like the values of `token_ids`.
  [[nodiscard]] virtual std::vector<torch::Tensor> forward(const Packed& token_ids, const torch::Tensor& type_ids,
                                                           States wanted) const = 0;
  [[nodiscard]] const Architecture& architecture() const { return architecture_; }
  [[nodiscard]] bool is_pretrained() const override { return true; }

 protected:
  Architecture architecture_;  // NOLINT(misc-non-private-member-variables-in-classes): the constructor fills it in.
};

/// Registers a backbone whose constructor takes a `BackboneSetup`.
template <class Type>
TRAINER_API void add_backbone(Registry& registry, std::string model_type, std::string doc) {
  registry.add_made<Backbone, NoOptions>(
      std::move(model_type), std::move(doc),
      [](const NoOptions&, const BackboneSetup& setup) { return std::make_shared<Type>(setup); });
}

void register_bert_backbones(Registry& registry);
void register_deberta(Registry& registry);
void register_modernbert(Registry& registry);
void register_mpnet(Registry& registry);

}  // namespace trainer
