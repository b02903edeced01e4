#pragma once

#include "trainer/base/api.h"
#include "trainer/data/packed.h"
#include "trainer/nn/module.h"

namespace trainer {

/// Pools the vectors of a sequence into one vector.
class TRAINER_API Seq2VecEncoder : public Module {
 public:
  static constexpr Kind kKind{"seq2vec encoder"};
  using Factory = FactoryOf<Seq2VecEncoder, const Width& /*input*/, const BuildContext&>;

  /// From [tokens, input width] to [sequences, output width].
  virtual torch::Tensor forward(const Packed& tokens) = 0;
  /// If true, a model can call its embedder's `forward_first`, which may skip the other tokens.
  [[nodiscard]] virtual bool reads_first_token_only() const { return false; }
  [[nodiscard]] virtual Width output_width() const = 0;
};

/// Maps a sequence of vectors to another of the same length.
class TRAINER_API Seq2SeqEncoder : public Module {
 public:
  static constexpr Kind kKind{"seq2seq encoder"};
  using Factory = FactoryOf<Seq2SeqEncoder, const Width& /*input*/, const BuildContext&>;

  /// From [tokens, input width] to [tokens, output width].
  virtual Packed forward(const Packed& tokens) = 0;
  [[nodiscard]] virtual Width output_width() const = 0;
};

void register_poolers(Registry& registry);
void register_cnn(Registry& registry);
void register_recurrent_encoders(Registry& registry);
void register_sequence_encoders(Registry& registry);
void register_transformer_encoder(Registry& registry);

}  // namespace trainer
