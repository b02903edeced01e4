#pragma once

#include "trainer/data/packed.h"

namespace trainer {

/// Self-attention within each sequence. All of the inputs and the result are [tokens, hidden].
[[nodiscard]] torch::Tensor attend(const Packed& query, const Packed& key, const Packed& value, int64_t heads,
                                   double dropout);

}  // namespace trainer
