#pragma once

#include "trainer/data/packed.h"

namespace trainer {

/// From [tokens, width] to [sequences, width]: each column's largest value, or 0 for an empty sequence. Equal values
/// may share the gradient in any way.
[[nodiscard]] torch::Tensor sequence_maxima(const Packed& input);

}  // namespace trainer
