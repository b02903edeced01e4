#pragma once

#include <vector>

#include "trainer/data/dataset.h"

// Warnings about the labels of datasets that are not indexed yet.
namespace trainer {

/// `similar-labels` for up to five labels that differ from a more frequent one only in case, Unicode form (full-width
/// letters, combining accents), a final full stop, or the spelling of a number.
[[nodiscard]] std::vector<Diagnostic> find_similar_labels(const std::vector<const Dataset*>& datasets);

/// `unseen-label`, once, if `held_out` has labels that `training` lacks.
[[nodiscard]] std::vector<Diagnostic> find_unseen_labels(const Dataset& training, const Dataset& held_out);

}  // namespace trainer
