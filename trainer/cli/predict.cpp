#include <unistd.h>

#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/io/console.h"

namespace trainer {

void add_predict_command(CLI::App& app, const Registry& registry) {
  const auto flags = std::make_shared<InferenceFlags>();
  CLI::App& command = *app.add_subcommand("predict", "Write a trained model's prediction for each row, as JSON lines");
  command.footer(
      "The input has the format of the training file, or lines such as {\"sentence\": \"...\"}.\n"
      "Example: trainer predict runs/quickstart/model.tar.gz configs/quickstart/validation.csv");
  flags->add_to(command);

  command.callback([flags, &registry] {
    const bool to_file = !flags->output_file.empty();
    // A bar would be drawn over the predictions.
    Console console(flags->plain || (!to_file && isatty(STDOUT_FILENO) != 0));
    TrainedModel model(flags->options, registry, console);
    if (to_file) {
      AtomicFile file(flags->output_file);
      model.predict(flags->input, [&](const Json& prediction) { file.write(to_text(prediction) + "\n"); });
      file.commit();
    } else {
      model.predict(flags->input, [](const Json& prediction) { std::cout << to_text(prediction) << '\n'; });
    }
  });
}

}  // namespace trainer
