#include <iostream>

#include "trainer/cli/commands.h"
#include "trainer/io/console.h"

namespace trainer {

void add_evaluate_command(CLI::App& app, const Registry& registry) {
  const auto flags = std::make_shared<InferenceFlags>();
  CLI::App& command = *app.add_subcommand("evaluate", "Score a trained model on labelled data");
  command.footer("Example: trainer evaluate runs/quickstart/model.tar.gz configs/quickstart/validation.csv");
  flags->add_to(command);

  command.callback([flags, &registry] {
    Console console(flags->plain);
    run_inference(flags->options, Purpose::supervision, registry, console, [&](const Json& scores) {
      std::cout << to_text(scores, 2) << '\n';
      if (!flags->output_file.empty()) write_json(flags->output_file, scores);
    });
  });
}

}  // namespace trainer
