#pragma once

#include <torch/types.h>

// Rotary position embeddings, which rotate each pair of values (i, i + head width / 2) of a head.
namespace trainer {

/// float32 [tokens, head width]: for each of `positions`, the cosines of its angles and then their sines.
[[nodiscard]] torch::Tensor rotary_angles(const torch::Tensor& positions, int64_t head_width, double theta);

/// Rotates the queries and the keys in `projections`, which is [tokens, 3 * width] as `attend` takes it.
[[nodiscard]] torch::Tensor rotate_queries_and_keys(const torch::Tensor& projections, const torch::Tensor& angles);

}  // namespace trainer
