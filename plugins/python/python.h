#pragma once

#include <string>

#include "registry/registry.h"

namespace trainer::python {

/// Registers the model and the reader of the type `python`.
void register_plain_types(Registry& registry);
/// Adds the class with a dotted `name` as a type of its own, for `describe`.
void describe_plain_class(const std::string& name, Registry& registry);

/// See `PythonSupport`.
void use_allennlp(const Json& config, Registry& registry);
void describe_allennlp(Registry& registry);

/// Tells Python which packages `registry` includes, starting the interpreter if necessary.
void include_packages(const Registry& registry);

/// `block` without the keys that are trainer's own.
[[nodiscard]] Json arguments_in(const Json& block, const std::set<std::string>& own_keys);

}  // namespace trainer::python
