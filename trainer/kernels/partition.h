#pragma once

#include "trainer/data/packed.h"

namespace trainer {

/// Whether `log_partitions` can take these transitions: it multiplies probabilities, which must not underflow.
[[nodiscard]] bool suits_log_partitions(const torch::Tensor& transitions);

/// [sequences]: the log-partition function of a linear-chain CRF, or 0 for an empty sequence. `scores` is
/// [tokens, tags] and `suits_loops`, and `transitions` is [from, to]. Its reference is the recursion in `Crf`.
[[nodiscard]] torch::Tensor log_partitions(const Packed& scores, const torch::Tensor& transitions);

}  // namespace trainer
