#include "trainer/cli/cli.h"

#include <torch/version.h>

#include <format>
#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/cli/version.h"
#include "trainer/io/console.h"

namespace trainer {
namespace {

constexpr int kUsageStatus = 2;

int report_failure(const Error& error) {
  Console().diagnose_all(error.diagnostics());
  return error.exit_status();
}

}  // namespace

int run_cli(const Registry& registry, int argc, const char* const* argv) {
  CLI::App app("Trains text models from a config, on one process or several.", "trainer");
  app.set_version_flag("--version", std::format("trainer {} (libtorch {})", kVersion, TORCH_VERSION));
  app.require_subcommand(0, 1);
  add_train_command(app, registry);
  add_evaluate_command(app, registry);
  add_predict_command(app, registry);
  add_check_command(app, registry);
  add_explain_command(app);
  try {
    app.parse(argc, argv);
    if (!std::cout.flush()) throw Error(Code::unwritable_file, "cannot write to standard output");
    if (!app.get_subcommands().empty()) return 0;
    std::cerr << app.help();
    return kUsageStatus;
  } catch (const CLI::RuntimeError& reported) {
    return reported.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kUsageStatus;
  } catch (const Error& error) {
    return report_failure(error);
  } catch (const std::exception& error) {
    return report_failure(Error(Code::internal_error, error.what()));
  }
}

}  // namespace trainer
