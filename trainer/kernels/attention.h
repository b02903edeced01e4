#pragma once

#include <optional>

#include "trainer/base/api.h"
#include "trainer/data/packed.h"

// Multi-head scaled dot-product attention within each sequence, without padding. `heads` must divide the width.
// `dropout` is always applied to the attention weights, so pass 0 outside training.
namespace trainer {

/// From each token's query, key and value, side by side in [tokens, 3 * width], to [tokens, width].
[[nodiscard]] TRAINER_API torch::Tensor attend(const Packed& projections, int64_t heads, double dropout);

/// How an architecture's scores differ from the scaled dot products of queries and keys.
struct TRAINER_API Scoring {
  std::optional<double> scale = std::nullopt;    ///< By default, 1 / sqrt(head width).
  std::optional<int64_t> window = std::nullopt;  ///< A sliding window: the tokens attended to on each side.
  torch::Tensor bias = {};                       ///< [heads, tokens, longest], added after the scaling.
};

[[nodiscard]] TRAINER_API torch::Tensor attend_with(const Scoring& scoring, const Packed& projections, int64_t heads,
                                                    double dropout);

/// With one query for each sequence: from `queries` [sequences, width] and the keys and values [tokens, 2 * width]
/// to [sequences, width]. No sequence may be empty.
[[nodiscard]] TRAINER_API torch::Tensor attend_once(const torch::Tensor& queries, const Packed& projections,
                                                    int64_t heads, double dropout);

}  // namespace trainer
