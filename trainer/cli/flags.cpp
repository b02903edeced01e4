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
  command.add_option("input", options.input, "A data file or URL")->required()->type_name("PATH");
  command.add_option("--output-file", output_file, "Where to write the result")->type_name("PATH");
  command.add_option("--batch-size", options.batch_size, "Rows in a batch")
      ->check(CLI::Range(1, kLargest).description(""));
  command.add_option("--weights-file", options.weights_file, "Weights in place of the archive's")->type_name("PATH");
  command
      .add_option("--cuda-device,--cuda-devices", options.cuda_devices,
                  "A GPU id, or one for each rank, as in 0,1; the default, -1, is the CPU")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(-1, kLargest).description(""));
  add_overrides_flag(command, options.overrides);
  add_plain_logging_flag(command, plain);
}

}  // namespace trainer
