#pragma once

#include <memory>

#include "registry/fields.h"
#include "trainer/base/reporter.h"
#include "trainer/data/dataset.h"

namespace trainer {

/// The config's `validation_split`: a fraction, or a block that has it.
struct ValidationSplit {
  Place place;
  double fraction = 0;
  bool keep_rare_classes = false;

  void describe(Fields& field);
  static void read(const Node& node, std::optional<ValidationSplit>& split);
  [[nodiscard]] static Json schema();
};

struct SplitData {
  std::shared_ptr<const BatchSource> train;
  std::shared_ptr<const BatchSource> validation;
};

/// A pure function of `source` and `seed`. Both parts keep the order of the rows. The split is stratified by class or
/// by score if `source` is a `Dataset` that has either. `source` must be indexed with `vocabulary`.
[[nodiscard]] SplitData split_off_validation(const std::shared_ptr<const BatchSource>& source,
                                             const Vocabulary& vocabulary, const ValidationSplit& split, int64_t seed,
                                             Reporter& reporter);

}  // namespace trainer
