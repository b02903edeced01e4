#include "tests/support/tiny_bert.h"

#include <fmt/format.h>

#include "trainer/nn/parameters.h"
#include "trainer/transformers/transformer.h"

namespace trainer::test {

NamedTensors write_tiny_bert(const Path& folder, const Json& changes) {
  std::string vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\n,\n!\nred\ngreen\nblue\n##dish\n";
  for (char letter = 'a'; letter <= 'z'; ++letter) vocabulary += fmt::format("{0}\n##{0}\n", letter);
  write_file(folder / "vocab.txt", vocabulary);

  Json config = {{"model_type", "bert"},         {"vocab_size", 63},         {"hidden_size", 16},
                 {"num_hidden_layers", 2},       {"num_attention_heads", 4}, {"intermediate_size", 24},
                 {"max_position_embeddings", 64}};
  config.update(changes);
  write_json(folder / "config.json", config);

  RecordingReporter reporter;
  PretrainedStore store(reporter);
  NamedTensors weights = state_of(Transformer(TransformerConfig::read(folder, store), /*with_pooler=*/true));
  torch::manual_seed(1);
  for (auto& [name, tensor] : weights) {
    tensor = torch::randn(tensor.sizes()) * 0.2 + (name.ends_with("LayerNorm.weight") ? 1 : 0);
  }
  write_safetensors(folder / "model.safetensors", weights);
  return weights;
}

}  // namespace trainer::test
