#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/registry.h"

// An installed plugin is `NAME.so` in a folder of `TRAINER_PLUGIN_PATH`, or in `trainer/plugins` beside this library.
namespace trainer {

inline constexpr const char* kPythonPlugin = "python";
/// It has no components, and Arrow is slow to load, so only a file that needs it loads it.
inline constexpr const char* kParquetPlugin = "parquet";

/// Sorted by name.
[[nodiscard]] std::vector<std::string> installed_plugins();

/// Adds the components of the installed plugin `name`, unless a plugin of that name is loaded. No name can reach a
/// file elsewhere, so this is safe for names from an archive. Throws `invalid-plugin`.
void load_installed_plugin(const std::string& name, Registry& registry);

/// The same for what a user names: an installed plugin, or a path, which has a slash or ends in `.so`.
void load_plugin(const std::string& name_or_path, Registry& registry);

/// For `--include-package`: the same, but a name that no installed plugin has is a Python package's. Nothing of that is
/// imported yet.
void include_package(const std::string& name_or_path, Registry& registry);

/// The first installed plugin that has the type.
[[nodiscard]] std::optional<std::string> installed_plugin_with(const Kind& kind, const std::string& type);

}  // namespace trainer
