#pragma once

#include "trainer/data/packed.h"
#include "trainer/nn/module.h"

namespace trainer {

/// Turns the vectors of a sequence into one.
class Seq2VecEncoder : public Module {
 public:
  static constexpr Kind kKind{"seq2vec encoder"};
  using Factory = FactoryOf<Seq2VecEncoder, const Width& /*input*/, const BuildContext&>;

  /// From [tokens, input width] to [sequences, output width].
  virtual torch::Tensor forward(const Packed& tokens) = 0;
  /// If so, a model can spare its embedder the other tokens.
  [[nodiscard]] virtual bool reads_first_token_only() const { return false; }
  [[nodiscard]] virtual Width output_width() const = 0;
};

/// Turns the vectors of a sequence into as many others.
class Seq2SeqEncoder : public Module {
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
