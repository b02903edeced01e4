#include "trainer/init/init.h"

#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/io/console.h"
#include "trainer/launch/devices.h"

namespace trainer {

void add_init_command(CLI::App& app, const Registry& registry) {
  const auto options = std::make_shared<InitOptions>();
  CLI::App& command = *app.add_subcommand("init", "Print a config that trains on a data file");
  command.footer(
      "A column is a name, or a number from 0.\n"
      "Example: trainer init tickets.csv --text Body --label Team > tickets.jsonnet");
  command.add_option("data", options->data, "CSV, TSV, JSON lines, Parquet or CoNLL")->required()->type_name("PATH");
  command.add_option("--text", options->texts, "The column of the text; give it twice for a pair")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
  command.add_option("--label", options->labels, "The column to predict; repeat it for multi-label columns of 0 and 1")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
  command.add_option("--validation", options->validation, "Validation data; by default, a tenth of the rows")
      ->type_name("PATH");
  command.add_option("--test", options->test, "Data to score at the end")->type_name("PATH");
  command.add_option("--model", options->model, "A pretrained model, by its name on the hub or its folder")
      ->type_name("NAME");
  command.add_option("--task", options->task, "The task; by default, inferred from the labels")
      ->check(CLI::IsMember(task_names()));
  auto* header = command.add_flag_callback(
      "--header", [options] { options->header = true; }, "The table's first row names its columns");
  command.add_flag_callback(
             "--no-header", [options] { options->header = false; }, "The table's first row is data")
      ->excludes(header);
  command.add_option("--encoding", options->encoding, "The files' encoding, if it is not UTF-8 or UTF-16")
      ->type_name("NAME");
  command.callback([options, &registry] {
    Console console;
    options->gpus = count_gpus();
    std::cout << initial_config(*options, registry, console);
  });
}

}  // namespace trainer
