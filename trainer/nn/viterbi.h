#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "trainer/base/api.h"

namespace trainer {

/// The transition scores of a linear chain: into the first tag, between tags, and out of the last tag.
struct TRAINER_API Chain {
  std::vector<float> start;
  std::vector<float> steps;  ///< [from, to]
  std::vector<float> end;
};

struct TRAINER_API ScoredPath {
  std::vector<int64_t> tags;
  float score = 0;
};

/// Viterbi decoding: the `count` best paths through `scores` [tokens, tags], best first, or all if there are fewer.
[[nodiscard]] TRAINER_API std::vector<ScoredPath> best_paths(const Chain& chain, std::span<const float> scores,
                                                             size_t count);

}  // namespace trainer
