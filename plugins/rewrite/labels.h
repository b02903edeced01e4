#pragma once

#include "grid.h"

namespace trainer::rewrite {

struct LabelRules {
  SuperMode mode = SuperMode::before;
  /// Whether added words that the context has only in pieces are copied in all of them, or in the longest.
  bool copies_all_pieces = false;
  /// If not, an example that deletes words without replacing them gets no edits at all.
  bool allows_deletions = true;
  /// Takes the rightmost unused occurrence of kept or deleted words for their place, as the published code does.
  bool searches_columns = false;
};

/// The edits that bring `current` closest to `target` with the words of `context`.
[[nodiscard]] Grid label_grid(Phrase context, Phrase current, Phrase target, const LabelRules& rules);

}  // namespace trainer::rewrite
