#pragma once

#include "registry/registry.h"
#include "tests/support/scratch.h"
#include "trainer/api/builtins.h"

namespace trainer::test {

/// Reads Jsonnet as a `T`, with the built-in components. Throws on any error.
template <class T>
[[nodiscard]] T options_from(const std::string& jsonnet) {
  const Config config({"test.jsonnet", jsonnet});
  T options = read_config<T>(config, builtin_registry());
  std::ignore = config.take_findings();
  return options;
}

template <class Base, class... Arguments>
[[nodiscard]] std::shared_ptr<Base> build(const std::string& jsonnet, Arguments&&... arguments) {
  return options_from<Spec<Base>>(jsonnet).build(std::forward<Arguments>(arguments)...);
}

/// The diagnostics that `trainer check` would report for a complete config.
[[nodiscard]] std::vector<Diagnostic> findings_in(const Source& source, const Strings& overrides = {});

}  // namespace trainer::test
