#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/experiment/experiment.h"
#include "trainer/experiment/python_choice.h"
#include "trainer/io/console.h"

namespace trainer {
namespace {

struct CheckFlags {
  std::string config;
  std::vector<std::string> overrides;
  bool json = false;
};

void run_check(const CheckFlags& flags, Registry registry) {
  std::vector<Diagnostic> findings;
  std::optional<std::string> choice;
  int status = 0;
  try {
    const Config config(read_source(flags.config), flags.overrides);
    std::ignore = read_experiment(config, registry);
    findings = config.take_findings();
    choice = describe_choice(config, registry);
  } catch (const Error& error) {
    findings = error.diagnostics();
    status = error.exit_status();
  }
  if (flags.json) {
    for (const Diagnostic& finding : findings) std::cout << to_text(finding) << '\n';
  } else {
    Console console;
    console.diagnose_all(findings);
    if (choice) console.say(*choice);
    if (status == 0) console.say(flags.config + " is valid");
  }
  if (status != 0) throw CLI::RuntimeError(status);
}

}  // namespace

void add_check_command(CLI::App& app, const Registry& registry) {
  const auto flags = std::make_shared<CheckFlags>();
  CLI::App& command = *app.add_subcommand("check", "Report all errors in a config, without data, weights or GPUs");
  command.footer("Example: trainer check configs/quickstart.jsonnet");
  command.add_option("config", flags->config, "A Jsonnet or JSON file")->required()->type_name("PATH");
  add_overrides_flag(command, flags->overrides);
  command.add_flag("--json", flags->json, "Print each finding as a line of JSON");
  command.callback([flags, &registry] { run_check(*flags, registry); });
}

}  // namespace trainer
