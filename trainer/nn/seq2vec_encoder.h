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
  [[nodiscard]] virtual Width output_width() const = 0;
};

void register_seq2vec_encoders(Registry& registry);

}  // namespace trainer
