#pragma once

#include <optional>
#include <string>

#include "registry/registry.h"

// Whether a config's readers, vocabulary and model are native, or are built in Python.
namespace trainer {

/// Replaces the native types with AllenNLP's, if a Python package is included and `config` needs them or asks for them.
void choose_types(const Config& config, Registry& registry);
/// Replaces the native types with AllenNLP's unconditionally.
void use_allennlp_types(const Json& config, Registry& registry);

/// Reports a config that mixes `type: 'python'` with other types, and adds a hint to each unknown type's error.
void check_python_types(const Config& config, const Registry& registry);

/// `config` must have been read.
[[nodiscard]] bool runs_in_python(const Config& config);
/// A message that says whether the reader and the model run natively or in Python. Nothing if no package is included.
[[nodiscard]] std::optional<std::string> describe_choice(const Config& config, const Registry& registry);

}  // namespace trainer
