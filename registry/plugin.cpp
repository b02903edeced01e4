#include "registry/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <format>

#include "registry/wording.h"

namespace trainer {
namespace {

std::filesystem::path plugin_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&plugin_folder), &library);
  return std::filesystem::path(library.dli_fname).parent_path() / "trainer" / "plugins";
}

std::vector<std::string> installed_plugins() {
  std::vector<std::string> names;
  std::error_code none_installed;
  for (const auto& entry : std::filesystem::directory_iterator(plugin_folder(), none_installed)) {
    if (entry.path().extension() == ".so") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

void load_plugin(const std::string& name, Registry& registry) {
  // Only a name from the listing becomes a path, so a config, and an archive's too, cannot point at other code.
  if (const std::vector<std::string> names = installed_plugins(); std::ranges::count(names, name) == 0) {
    throw Error(Diagnostic(Code::invalid_plugin, std::format("no plugin `{}` is installed", name))
                    .with_help(suggest(name, names, "plugins")));
  }
  // It is never unloaded: its code is in the components that outlive the registry.
  void* library = dlopen((plugin_folder() / (name + ".so")).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "trainer_register_plugin");
  if (entry == nullptr) {
    throw Error(
        Diagnostic(Code::invalid_plugin, std::format("the plugin `{}` cannot be loaded", name)).with_note(dlerror()));
  }
  try {
    reinterpret_cast<void (*)(Registry&)>(entry)(registry);
  } catch (const std::logic_error& error) {
    throw Error(Code::invalid_plugin, std::format("the plugin `{}` cannot be loaded: {}", name, error.what()));
  }
}

}  // namespace trainer
