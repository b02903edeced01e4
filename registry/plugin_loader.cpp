#include "registry/plugin_loader.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "registry/plugin_api.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> plugin_folders() {
  const char* variable = std::getenv("TRAINER_PLUGIN_PATH");
  std::vector<fs::path> folders;
  for (const std::string& folder : split(variable == nullptr ? "" : variable, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&plugin_folders), &library);
  folders.push_back((fs::path(library.dli_fname).parent_path() / "trainer" / "plugins").lexically_normal());
  return folders;
}

/// By name. The first folder that has a name wins.
std::map<std::string, fs::path> installed_files() {
  std::map<std::string, fs::path> files;
  for (const fs::path& folder : plugin_folders()) {
    std::error_code absent;
    for (const auto& entry : fs::directory_iterator(folder, absent)) {
      if (entry.path().extension() == ".so") files.try_emplace(entry.path().stem(), entry.path());
    }
  }
  return files;
}

Diagnostic load_error(const fs::path& file, std::string_view why) {
  return {Code::invalid_plugin, fmt::format("`{}` {}", file.string(), why)};
}

/// Checks the file without loading it: `dlopen` runs the code of a damaged or incompatible library, which can crash.
void check_file(const fs::path& file) {
  const std::ifstream stream(file, std::ios::binary);
  if (!stream) throw Error(load_error(file, fmt::format("cannot be read: {}", std::strerror(errno))));
  std::ostringstream buffer;
  buffer << stream.rdbuf();
  const std::string_view bytes = buffer.view();

  Elf64_Ehdr header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(ELFMAG)) {
    throw Error(load_error(file, "is not a shared library"));
  }
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.e_shoff > bytes.size() || size_t{header.e_shnum} * header.e_shentsize > bytes.size() - header.e_shoff) {
    throw Error(load_error(file, "is truncated").with_help("copy or build it again"));
  }

  static const Regex stamp_pattern("^" TRAINER_PLUGIN_STAMP(R"((\d+))", R"(([^;]+))", R"((\d))"));
  const size_t at = bytes.find(TRAINER_PLUGIN_MARK);
  const auto stamp = stamp_pattern.captures(at == std::string_view::npos ? "" : bytes.substr(at, 100));
  if (stamp.empty()) {
    throw Error(load_error(file, "is not a plugin").with_help("a plugin defines `TRAINER_PLUGIN(registry) { ... }`"));
  }
  const auto require = [&](std::string_view what, const std::string& theirs, std::string_view ours) {
    if (theirs == ours) return;
    throw Error(load_error(file, fmt::format("was built against {} {}, and this program has {}", what, theirs, ours))
                    .with_help("build the plugin again, against this installation"));
  };
  require("plugin API", stamp[1], TRAINER_PLUGIN_API);
  require("libtorch", stamp[2], TRAINER_LIBTORCH_VERSION);
  require("_GLIBCXX_USE_CXX11_ABI", stamp[3], TRAINER_PLUGIN_TEXT(_GLIBCXX_USE_CXX11_ABI));
}

bool is_plugin_path(const std::string& name) { return name.find('/') != std::string::npos || name.ends_with(".so"); }

void load_file(const fs::path& file, Registry& registry) {
  const std::string name = file.stem();
  std::error_code ignored;
  if (const auto loaded = registry.plugins().find(name); loaded != registry.plugins().end()) {
    if (fs::equivalent(loaded->second, file, ignored)) return;
    throw Error(load_error(file, fmt::format("has the same name as `{}`, which is already loaded", loaded->second)));
  }
  check_file(file);
  // It is never unloaded: its code is in the components that outlive the registry.
  void* library = dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "trainer_register_plugin");
  if (entry == nullptr) throw Error(load_error(file, "cannot be loaded").with_note(dlerror()));
  try {
    registry.add_plugin(name, file, reinterpret_cast<void (*)(Registry&)>(entry));
  } catch (const std::exception& error) {
    const auto* ours = dynamic_cast<const Error*>(&error);
    throw Error(load_error(file, fmt::format("cannot be loaded: {}", error.what()))
                    .with_help(ours == nullptr ? "" : ours->diagnostics().front().help));
  }
}

}  // namespace

std::vector<std::string> installed_plugins() { return keys_of(installed_files()); }

void load_installed_plugin(const std::string& name, Registry& registry) {
  if (registry.plugins().contains(name)) return;
  const auto files = installed_files();
  if (files.contains(name)) {
    load_file(files.at(name), registry);
    return;
  }
  std::vector<std::string> folders;
  for (const fs::path& folder : plugin_folders()) folders.push_back(folder);
  const auto near = nearest(name, keys_of(files));
  throw Error(Diagnostic(Code::invalid_plugin, fmt::format("no plugin `{}` is installed", name))
                  .with_note("searched: " + quote_all(folders))
                  .with_help(near ? fmt::format("did you mean `{}`?", *near)
                                  : "add its folder to `TRAINER_PLUGIN_PATH`, or pass `--include-package FILE`"));
}

void load_plugin(const std::string& name_or_path, Registry& registry) {
  is_plugin_path(name_or_path) ? load_file(name_or_path, registry) : load_installed_plugin(name_or_path, registry);
}

void include_package(const std::string& name_or_path, Registry& registry) {
  const auto files = installed_files();
  std::optional<std::string> obstacle;
  if (!is_plugin_path(name_or_path) && !files.contains(name_or_path) && !registry.plugins().contains(name_or_path) &&
      files.contains(kPythonPlugin)) {
    load_installed_plugin(kPythonPlugin, registry);
    obstacle = registry.python().find_obstacle(name_or_path);
    if (!obstacle) {
      registry.python().packages.push_back({name_or_path});
      return;
    }
  }
  try {
    load_plugin(name_or_path, registry);
  } catch (Error& error) {
    if (obstacle) error.diagnostics().front().with_note(*obstacle);
    throw;
  }
}

std::optional<std::string> installed_plugin_with(const Kind& kind, const std::string& type) {
  for (const auto& [name, file] : installed_files()) {
    if (name == kParquetPlugin) continue;
    Registry alone;
    try {
      load_file(file, alone);
    } catch (const Error&) {
      continue;  // The error is reported when that plugin is named.
    }
    const auto family = alone.families().find(kind.name);
    if (family != alone.families().end() && family->second.types.contains(type)) return name;
  }
  return std::nullopt;
}

}  // namespace trainer
