#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "registry/plugin_loader.h"
#include "trainer/api/builtins.h"
#include "trainer/cli/commands.h"
#include "trainer/cli/example_plugin.h"
#include "trainer/io/files.h"
#include "trainer/models/model.h"

namespace trainer {
namespace {

/// A plugin's name is also its CMake target's. CMake, libtorch and trainer already define these targets.
bool is_reserved_target(const std::string& name) {
  static const Regex reserved(
      "^(all|clean|depend|help|install|package|package_source|preinstall|test|(edit|rebuild)_cache|"
      "c10|c10_cuda|caffe2|torch|torch_(cpu|cuda)(_library)?|torch_library|trainer)$");
  return reserved.matches(name);
}

void check_plugin_name(const std::string& name) {
  const auto refuse = [&](std::string_view why, const char* help) {
    throw Error(Diagnostic(Code::invalid_plugin, fmt::format("`{}` {}", name, why)).with_help(help));
  };
  static const Regex well_formed(R"(^[a-z][a-z0-9_]{0,63}\z)");
  if (!well_formed.matches(name)) {
    refuse("cannot be a plugin's name", "use up to 64 lowercase letters, digits and `_`, starting with a letter");
  }
  const char* rename = "choose another name";
  if (is_reserved_target(name)) refuse("is the name of a target that every build has", rename);
  if (std::ranges::count(installed_plugins(), name) > 0) refuse("is the name of an installed plugin", rename);
  if (builtin_registry().families().find(Model::kKind.name)->second.types.contains(name)) {
    refuse("is the name of a built-in model", rename);
  }
}

std::string renamed_example(std::string_view example, const std::string& name) {
  constexpr std::string_view kExampleName = "custom_model";
  std::string text(example);
  for (size_t at = text.find(kExampleName); at != std::string::npos; at = text.find(kExampleName, at + name.size())) {
    text.replace(at, kExampleName.size(), name);
  }
  return text;
}

void run_new_plugin(const std::string& name) {
  check_plugin_name(name);
  std::error_code absent;
  if (std::filesystem::exists(std::filesystem::symlink_status(name, absent))) {
    throw Error(Diagnostic(Code::folder_in_use, fmt::format("`{}` exists already", name))
                    .with_help("choose another name, or move it away"));
  }
  for (const auto& [file, text] : kExamplePlugin) write_file(Path(name) / file, renamed_example(text, name));
  std::cout << fmt::format("Wrote `{0}`. `{0}/README.md` says how to build, test and train it.\n", name);
}

}  // namespace

void add_new_plugin_command(CLI::App& app) {
  const auto name = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("new-plugin", "Create a plugin project that is ready to build and train");
  command.footer("Example: trainer new-plugin my_model");
  command.add_option("name", *name, "The name of the folder, the plugin and its model")->required()->type_name("NAME");
  command.callback([name] { run_new_plugin(*name); });
}

}  // namespace trainer
