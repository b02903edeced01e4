#pragma once

#include <torch/nn/module.h>

#include <optional>

#include "registry/registry.h"
#include "trainer/io/pretrained.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// What a module is built with, beside its options.
struct BuildContext {
  const Vocabulary& vocabulary;
  PretrainedStore& pretrained;
  /// Saved weights will replace the first ones, so no file of pretrained values should be read.
  bool restoring = false;
};

/// The size of a module's output vectors, and the place in the config that decides it.
struct Width {
  int64_t size = 0;
  Place source;
};

/// Widths come from the module before, so a config need not repeat them. Where it does, at `place`, this reports
/// a wrong one as `size-mismatch`, and building goes on with the true width.
void check_width(std::optional<int64_t> declared, const Place& place, const Width& input);

/// Declares such an optional width.
void describe_input_width(Fields& field, const char* key, std::optional<int64_t>& width);

/// A libtorch module that knows its config block.
class Module : public torch::nn::Module, public Component {  // NOLINT(misc-multiple-inheritance)
 public:
  /// Whether the parameters inside came from a pretrained checkpoint. Unused ones are then nobody's mistake.
  [[nodiscard]] virtual bool is_pretrained() const { return false; }
  /// Whether its own parameters have a row for each word, so that saved ones may have fewer.
  [[nodiscard]] virtual bool grows_with_vocabulary() const { return false; }
};

}  // namespace trainer
