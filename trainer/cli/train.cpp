#include "trainer/training/train.h"

#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/io/console.h"

namespace trainer {

void add_train_command(CLI::App& app, const Registry& registry) {
  struct Flags {
    std::string config;
    std::vector<std::string> overrides;
    TrainOptions options;
    bool plain = false;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("train", "Train a model, and print its metrics");
  command.footer("Example: trainer train configs/quickstart.jsonnet -s runs/quickstart");
  command.add_option("config", flags->config, "A Jsonnet or JSON file")->required()->type_name("PATH");
  command.add_option("-s,--serialization-dir", flags->options.folder, "The folder for the run's files")
      ->required()
      ->type_name("PATH");
  auto* force = command.add_flag_callback(
      "-f,--force", [flags] { flags->options.mode = RunFolder::Mode::force; },
      "Replace a run that is already in the folder");
  command
      .add_flag_callback(
          "-r,--recover", [flags] { flags->options.mode = RunFolder::Mode::recover; },
          "Resume from the folder's last checkpoint")
      ->excludes(force);
  command.add_option("--node-rank", flags->options.node_rank, "This machine's index in a multi-node job, from 0")
      ->check(CLI::NonNegativeNumber.description(""));
  add_overrides_flag(command, flags->overrides);
  command.add_flag("--dry-run", flags->options.dry_run,
                   "Read the data, build and probe the model, and stop before step 1");
  add_plain_logging_flag(command, flags->plain);

  command.callback([flags, &registry] {
    Console console(flags->plain);
    const Config config(read_source(flags->config), flags->overrides);
    if (const auto metrics = train(config, registry, flags->options, console)) {
      std::cout << to_text(*metrics, 2) << '\n';
    }
  });
}

}  // namespace trainer
