#include <iostream>
#include <limits>

#include "trainer/cli/commands.h"
#include "trainer/inference/inspection.h"
#include "trainer/io/console.h"
#include "trainer/training/train.h"

namespace trainer {
namespace {

bool names_an_archive(const std::string& input) {
  std::error_code ignored;
  return input.ends_with("gz") || input.ends_with(".tar") || input.find("://") != std::string::npos ||
         std::filesystem::is_directory(input, ignored);
}

}  // namespace

void add_inspect_command(CLI::App& app, const Registry& registry) {
  struct Flags {
    std::string input;
    std::vector<std::string> overrides;
    int depth = kDefaultDepth;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("inspect", "Print a model's modules, with their sizes, gradients and states");
  command.footer("Example: trainer inspect configs/quickstart.jsonnet");
  command.add_option("input", flags->input, "A config, a model.tar.gz, or the folder of a finished run")
      ->required()
      ->type_name("PATH");
  command
      .add_option("--depth", flags->depth,
                  "The number of levels to show. Modules whose parts differ in state are always expanded")
      ->capture_default_str()
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
  add_overrides_flag(command, flags->overrides);

  command.callback([flags, &registry] {
    Console console;
    const auto print = [&](const Outline& outline) {
      std::cout << tree_text(ModuleTree::of(outline), flags->depth) << std::flush;
    };
    if (names_an_archive(flags->input)) {
      print(inspect_archive(flags->input, flags->overrides, registry, console));
    } else {
      inspect_config(Config(read_source(flags->input), flags->overrides), registry, console, print);
    }
  });
}

}  // namespace trainer
