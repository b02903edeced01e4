#include <limits>

#include "trainer/cli/commands.h"

namespace trainer {

void add_overrides_flag(CLI::App& command, std::vector<std::string>& overrides) {
  command.add_option("-o,--overrides", overrides, R"(Changes to the config, such as '{"trainer.num_epochs": 3}')")
      ->type_name("JSONNET")
      ->allow_extra_args(false);
}

void add_plain_logging_flag(CLI::App& command, bool& plain) {
  command.add_flag("--file-friendly-logging", plain, "Print plain lines in place of a progress bar");
}

void InferenceFlags::add_to(CLI::App& command) {
  constexpr int kLargest = std::numeric_limits<int>::max();
  command.add_option("archive", options.archive, "A model.tar.gz, or the folder of a finished run")
      ->required()
      ->type_name("PATH");
  command.add_option("input", input, "A data file or URL")->required()->type_name("PATH");
  command.add_option("--output-file", output_file, "Where to write the result")->type_name("PATH");
  command.add_option("--batch-size", options.batch_size, "Rows in a batch")
      ->check(CLI::Range(1, kLargest).description(""));
  command.add_option("--cuda-device", options.cuda_device, "A GPU id; the default, -1, is the CPU")
      ->check(CLI::Range(-1, kLargest).description(""));
  add_overrides_flag(command, options.overrides);
  add_plain_logging_flag(command, plain);
}

}  // namespace trainer
