#pragma once

#include <memory>
#include <vector>

#include "trainer/data/packed.h"
#include "trainer/nn/bert_checkpoint.h"
#include "trainer/nn/layers.h"

namespace trainer {

/// BERT's encoder on packed tokens, with the parameter names of `transformers`. It starts without values.
class Bert final : public torch::nn::Module {
 public:
  /// The pooler is held, as in `transformers`, but never computed.
  Bert(const BertConfig& config, bool with_pooler);

  /// From ids [tokens] to the last layer's states [tokens, hidden].
  [[nodiscard]] Packed forward(const Packed& token_ids, const torch::Tensor& type_ids) const;

  /// Gives the values that `transformers` starts a new model with.
  void randomize() const;

  /// A checkpoint without a pooler will do: ours is then pruned.
  void load_checkpoint(const SafetensorsFile& checkpoint) const;

 private:
  class Layer;

  BertConfig config_;
  std::shared_ptr<LoadedEmbedding> words_;
  std::shared_ptr<LoadedEmbedding> positions_;
  std::shared_ptr<LoadedEmbedding> types_;
  std::shared_ptr<LoadedLayerNorm> norm_;
  std::vector<std::shared_ptr<Layer>> layers_;
};

}  // namespace trainer
