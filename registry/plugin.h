#pragma once

#include <string>

#include "registry/registry.h"

/// Defines the function through which a plugin adds its components:
/// `TRAINER_PLUGIN(registry) { registry.add<Model, MyModel>("mine", "..."); }`
// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a parameter.
#define TRAINER_PLUGIN(name) \
  extern "C" __attribute__((visibility("default"))) void trainer_register_plugin(::trainer::Registry& name)
// NOLINTEND(bugprone-macro-parentheses)

namespace trainer {

/// Adds the components of the installed plugin `name`, which is `trainer/plugins/NAME.so` beside this library.
/// Throws `invalid-plugin`.
void load_plugin(const std::string& name, Registry& registry);

}  // namespace trainer
