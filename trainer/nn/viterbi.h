#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace trainer {

/// The scores of a chain of tags, apart from those of its tokens.
struct Chain {
  std::vector<float> start;
  std::vector<float> steps;  ///< [from, to]
  std::vector<float> end;
};

struct ScoredPath {
  std::vector<int64_t> tags;
  float score = 0;
};

/// The `count` best paths through `scores` [tokens, tags], best first, or all if there are fewer.
[[nodiscard]] std::vector<ScoredPath> best_paths(const Chain& chain, std::span<const float> scores, size_t count);

}  // namespace trainer
