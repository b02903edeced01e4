#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/run/comparison.h"

namespace trainer {

void add_compare_command(CLI::App& app) {
  struct Flags {
    std::vector<std::string> folders;
    std::vector<std::string> metrics;
    bool json = false;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("compare", "Print the scores of runs beside the config keys that differ");
  command.footer("Example: trainer compare runs/a runs/b");
  command.add_option("runs", flags->folders, "The runs' folders")->required()->type_name("PATH");
  command.add_option("--metric", flags->metrics, "A key of metrics.json to show, instead of the default ones")
      ->type_name("NAME")
      ->allow_extra_args(false);
  command.add_flag("--json", flags->json, "Print a list with an object for each run");
  command.callback([flags] {
    const Json runs = compare_runs(flags->folders, flags->metrics);
    std::cout << (flags->json ? to_text(runs, 2) + "\n" : comparison_table(runs));
  });
}

}  // namespace trainer
