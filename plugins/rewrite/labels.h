#pragma once

#include "grid.h"

namespace trainer::rewrite {

struct LabelRules {
  SuperMode mode = SuperMode::before;
  /// If the context has an added phrase only as separate fragments: whether to copy all of them, or only the longest.
  bool copies_all_pieces = false;
  /// If not, an example that deletes words without replacing them gets no edits at all.
  bool allows_deletions = true;
  /// Locates kept or deleted words by their rightmost unused occurrence, as the published code does, and not by the
  /// alignment.
  bool searches_columns = false;
};

/// The edits that bring `current` closest to `target` with the words of `context`.
[[nodiscard]] Grid label_grid(Phrase context, Phrase current, Phrase target, const LabelRules& rules);

}  // namespace trainer::rewrite
