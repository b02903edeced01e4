#include "trainer/cli/cli.h"

#include <fmt/format.h>
#include <torch/version.h>

#include <iostream>

#include "registry/plugin_loader.h"
#include "trainer/cli/commands.h"
#include "trainer/cli/version.h"
#include "trainer/io/console.h"
#include "trainer/io/location.h"
#include "trainer/launch/devices.h"
#include "trainer/launch/exit_status.h"

namespace trainer {
namespace {

constexpr int kUsageStatus = 2;

/// The plugins are loaded as the flag is read, and so before the command runs.
void add_plugin_flag(CLI::App& command, Registry& registry) {
  const auto load = [&registry](const std::vector<std::string>& plugins) {
    for (const std::string& plugin : plugins) include_package(plugin, registry);
  };
  command
      .add_option_function<std::vector<std::string>>("--include-package,--plugin", load,
                                                     "Load a plugin, by name or path, or a Python package")
      ->type_name("PLUGIN")
      ->allow_extra_args(false);
}

/// AllenNLP's list of a project's packages, one a line.
void include_listed_packages(Registry& registry, Reporter& reporter) {
  constexpr const char* kList = ".allennlp_plugins";
  if (!file_exists(kList)) return;
  open_text(kList, reporter).for_each_line([&](std::string_view line, int /*number*/) {
    if (!trimmed(line).empty()) registry.python().packages.push_back({std::string(trimmed(line)), false});
  });
}

int parse_and_run(CLI::App& app, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& reported) {
    return reported.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  }
  if (!std::cout.flush()) throw Error(Code::unwritable_file, "cannot write to standard output");
  if (!app.get_subcommands().empty()) return 0;
  std::cerr << app.help();
  return kUsageStatus;
}

}  // namespace

int run_cli(Registry registry, int argc, const char* const* argv) {
  CLI::App app("Trains text models from a config, on one process or several.", "trainer");
  app.set_version_flag("--version", [] {
    return fmt::format("trainer {}\nlibtorch {}\nback ends: {}", kVersion, TORCH_VERSION, describe_backends());
  });
  app.footer("Example: trainer train configs/quickstart.jsonnet -s runs/quickstart");
  app.require_subcommand(0, 1);
  add_init_command(app, registry);
  add_train_command(app, registry);
  add_evaluate_command(app, registry);
  add_predict_command(app, registry);
  add_compare_command(app);
  add_check_command(app, registry);
  add_inspect_command(app, registry);
  add_export_command(app, registry);
  add_describe_command(app, registry);
  add_schema_command(app, registry);
  add_doctor_command(app);
  add_explain_command(app);
  add_new_plugin_command(app);
  for (CLI::App* command : app.get_subcommands(nullptr)) add_plugin_flag(*command, registry);

  Console console;
  int status = 0;
  const int failure = exit_status_of(console, [&] {
    include_listed_packages(registry, console);
    status = parse_and_run(app, argc, argv);
  });
  return failure != 0 ? failure : status;
}

}  // namespace trainer
