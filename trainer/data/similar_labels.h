#pragma once

#include <vector>

#include "trainer/data/dataset.h"

namespace trainer {

/// A `similar-labels` warning for each label that is a more frequent one apart from case, width, the encoding of
/// its accents or a final full stop. The datasets must not be indexed yet.
[[nodiscard]] std::vector<Diagnostic> find_similar_labels(const std::vector<const Dataset*>& datasets);

}  // namespace trainer
