#pragma once

#include "trainer/data/packed.h"

// Self-attention within each sequence, without padding.
namespace trainer {

/// From each token's query, key and value, side by side in [tokens, 3 * width], to [tokens, width].
[[nodiscard]] torch::Tensor attend(const Packed& projections, int64_t heads, double dropout);

/// With one query for each sequence: from `queries` [sequences, width] and the keys and values [tokens, 2 * width]
/// to [sequences, width]. No sequence may be empty.
[[nodiscard]] torch::Tensor attend_once(const torch::Tensor& queries, const Packed& projections, int64_t heads,
                                        double dropout);

}  // namespace trainer
