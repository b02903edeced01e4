#include "trainer/nn/viterbi.h"

#include <algorithm>

namespace trainer {
namespace {

/// A path's last step. `previous` is the backpointer: an index into the same list.
struct PathStep {
  float score;
  size_t tag;
  size_t previous;
};

/// Appends the best `count` of `steps[first, end)` to `steps`, each extended to `tag` with `added_score(its tag)`.
template <class AddedScore>
void extend_best(std::vector<PathStep>& steps, size_t first, size_t end, size_t tag, size_t count,
                 const AddedScore& added_score) {
  const size_t kept = steps.size();
  for (size_t from = first; from < end; ++from) {
    const float score = steps[from].score + added_score(steps[from].tag);
    if (steps.size() - kept == count) {
      if (!(score > steps.back().score)) continue;
      steps.pop_back();
    }
    size_t at = steps.size();
    while (at > kept && score > steps[at - 1].score) --at;
    steps.insert(steps.begin() + static_cast<ptrdiff_t>(at), {score, tag, from});
  }
}

}  // namespace

std::vector<ScoredPath> best_paths(const Chain& chain, std::span<const float> scores, size_t count) {
  const size_t tags = chain.start.size();
  const size_t length = scores.size() / tags;
  if (length == 0) return {ScoredPath()};
  std::vector<PathStep> steps;
  for (size_t tag = 0; tag < tags; ++tag) steps.push_back({chain.start[tag] + scores[tag], tag, 0});
  size_t first = 0;
  for (size_t token = 1; token < length; ++token) {
    const size_t end = steps.size();
    for (size_t tag = 0; tag < tags; ++tag) {
      const float emission = scores[(token * tags) + tag];
      extend_best(steps, first, end, tag, count,
                  [&](size_t from) { return chain.steps[(from * tags) + tag] + emission; });
    }
    first = end;
  }
  const size_t end = steps.size();
  extend_best(steps, first, end, 0, count, [&](size_t from) { return chain.end[from]; });

  std::vector<ScoredPath> paths;
  for (size_t last = end; last < steps.size(); ++last) {
    ScoredPath& path = paths.emplace_back(std::vector<int64_t>(length), steps[last].score);
    for (size_t token = length, at = steps[last].previous; token > 0; at = steps[at].previous) {
      path.tags[--token] = static_cast<int64_t>(steps[at].tag);
    }
  }
  return paths;
}

}  // namespace trainer
