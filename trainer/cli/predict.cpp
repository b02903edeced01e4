#include <unistd.h>

#include <iostream>

#include "trainer/base/escaping.h"
#include "trainer/cli/commands.h"
#include "trainer/io/console.h"
#include "trainer/io/csv_writer.h"
#include "trainer/io/location.h"

namespace trainer {
namespace {

void print_predictions(const InferenceFlags& flags, const Registry& registry) {
  if (flags.options.format.is_table && flags.options.format.id_column) {
    throw CLI::ValidationError("--id", "it applies only to JSON output, since CSV keeps all of the input's columns");
  }
  const bool to_file = !flags.output_file.empty();
  const bool to_terminal = !to_file && isatty(STDOUT_FILENO) != 0;
  // A progress bar would be drawn over the predictions.
  Console console(flags.plain || to_terminal);
  // Created at the first row, since under a launcher only one process receives the predictions.
  std::optional<AtomicFile> file;
  const auto open = [&]() -> AtomicFile& { return file ? *file : file.emplace(flags.output_file); };
  const auto write = [&](const Json& row) {
    const std::string line = row.is_array() ? csv_line(row) : to_text(row) + "\n";
    if (to_file) {
      open().write(line);
      return;
    }
    std::cout << (to_terminal ? escaped_lines(line) : line);
    if (flags.options.input == kStandardInput) std::cout.flush();
    if (!std::cout) throw Error(Code::unwritable_file, "cannot write to standard output");
  };
  const bool has_results = run_inference(flags.options, Purpose::prediction, registry, console, write);
  if (to_file && has_results) open().commit();
}

}  // namespace

void add_predict_command(CLI::App& app, const Registry& registry) {
  const auto flags = std::make_shared<InferenceFlags>();
  CLI::App& command = *app.add_subcommand("predict", "Write a trained model's prediction for each row");
  command.footer(
      "The input has the format of the training file, or lines such as {\"sentence\": \"...\"}.\n"
      "Example: trainer predict runs/quickstart configs/quickstart/validation.csv --format csv");
  flags->add_to(command);
  PredictionFormat& format = flags->options.format;
  command
      .add_option_function<std::string>(
          "--format", [&format](const std::string& name) { format.is_table = name == "csv"; },
          "JSON lines, which is the default, or the input's columns and the prediction as CSV")
      ->check(CLI::IsMember({"json", "csv"}));
  command.add_option("--id", format.id_column, "A column of the input, which each JSON line repeats as `id`")
      ->type_name("COLUMN");
  command.add_flag("--probabilities", format.names_probabilities, "Add the probability of each label, by its name");
  command
      .add_option("--predictor", flags->options.predictor.name, "An AllenNLP predictor, in place of the model's own")
      ->type_name("NAME");
  command.add_flag("--use-dataset-reader", flags->options.predictor.use_dataset_reader,
                   "Read the training file's format, even if the AllenNLP model has a predictor");

  command.callback([flags, &registry] { print_predictions(*flags, registry); });
}

}  // namespace trainer
