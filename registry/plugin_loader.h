#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/registry.h"

// An installed plugin is `NAME.so` in a folder of `TRAINER_PLUGIN_PATH`, or in `trainer/plugins` beside this library.
namespace trainer {

inline constexpr const char* kPythonPlugin = "python";
/// This plugin has no components, and Arrow is slow to load, so it is loaded only to read a Parquet file.
inline constexpr const char* kParquetPlugin = "parquet";

/// Sorted by name.
[[nodiscard]] std::vector<std::string> installed_plugins();

/// Adds the components of the installed plugin `name`, unless a plugin of that name is loaded. No name can reach a
/// file elsewhere, so this is safe for names from an archive. Throws `invalid-plugin`.
void load_installed_plugin(const std::string& name, Registry& registry);

/// Loads a plugin that the user names: an installed plugin, or a path, which has a slash or ends in `.so`.
void load_plugin(const std::string& name_or_path, Registry& registry);

/// For `--include-package`: as `load_plugin`, but a name that is not an installed plugin is taken as a Python package.
/// The package is only recorded here, and imported later.
void include_package(const std::string& name_or_path, Registry& registry);

/// The first installed plugin that has the type.
[[nodiscard]] std::optional<std::string> installed_plugin_with(const Kind& kind, const std::string& type);

}  // namespace trainer
