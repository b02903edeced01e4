#pragma once

#include <torch/nn/module.h>

#include <optional>

#include "registry/registry.h"
#include "trainer/base/api.h"
#include "trainer/io/pretrained.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// The run-time values that a module is built with.
struct TRAINER_API BuildContext {
  const Vocabulary& vocabulary;
  PretrainedStore& pretrained;
  /// Saved weights will replace the initial ones, so pretrained weights should not be read.
  bool restoring = false;
};

/// The size of a module's output vectors, and the place in the config that decides it.
struct TRAINER_API Width {
  int64_t size = 0;
  Place source;
};

/// Input widths are inferred from the previous module, so a config need not give them. If it gives a wrong one at
/// `place`, this reports `size-mismatch`, and building continues with the inferred width.
TRAINER_API void check_width(std::optional<int64_t> declared, const Place& place, const Width& input);

/// Declares such an optional width.
TRAINER_API void describe_input_width(Fields& field, const char* key, std::optional<int64_t>& width);

/// A libtorch module that knows its config block.
class TRAINER_API Module : public torch::nn::Module, public Component {  // NOLINT(misc-multiple-inheritance)
 public:
  /// Whether the parameters inside came from a pretrained checkpoint. Unused ones are then expected.
  [[nodiscard]] virtual bool is_pretrained() const { return false; }
  /// Whether its own parameters have a row for each word, so that a checkpoint may have fewer rows.
  [[nodiscard]] virtual bool grows_with_vocabulary() const { return false; }
};

}  // namespace trainer
