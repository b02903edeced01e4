#pragma once

#include "grid.h"

namespace trainer::rewrite {

enum class EditOrder {
  /// From the sentence's end to its start, so that no edit shifts the position of another.
  by_column,
  /// From the context's end to its start, which garbles a sentence that takes its words in another order.
  published,
};

/// `current` with the edits of `grid`. Each connected region of a class copies the rows of its bounding box.
[[nodiscard]] Sentence apply_edits(Grid grid, Phrase context, Phrase current, SuperMode mode, EditOrder order);

}  // namespace trainer::rewrite
