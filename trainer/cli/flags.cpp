#include <limits>

#include "trainer/cli/commands.h"
#include "trainer/launch/half_types.h"

namespace trainer {

void add_overrides_flag(CLI::App& command, std::vector<std::string>& overrides) {
  command
      .add_option("-o,--overrides", overrides,
                  "Override a config key, as in trainer.num_epochs=3, or several with a Jsonnet object")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_plain_logging_flag(CLI::App& command, bool& plain) {
  command.add_flag("--file-friendly-logging", plain, "Print plain lines in place of a progress bar");
}

void add_devices_flag(CLI::App& command, std::vector<int64_t>& ids, const std::string& description) {
  command.add_option("--cuda-device,--cuda-devices", ids, description)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::Range(-1, std::numeric_limits<int>::max()).description(""));
}

void InferenceFlags::add_to(CLI::App& command) {
  constexpr int kLargest = std::numeric_limits<int>::max();
  command.add_option("archive", options.archive, "A model.tar.gz, a finished run's folder, or a Hugging Face model")
      ->required()
      ->type_name("PATH");
  command.add_option("input", options.input, "A data file or URL, or - for standard input")
      ->required()
      ->type_name("PATH");
  command.add_option("--output-file", output_file, "Where to write the result")->type_name("PATH");
  command.add_option("--batch-size", options.batch_size, "Rows in a batch")
      ->check(CLI::Range(1, kLargest).description(""));
  command.add_option("--weights-file", options.weights_file, "Load these weights instead of the archive's")
      ->type_name("PATH");
  add_devices_flag(command, options.cuda_devices,
                   "A GPU id, or one for each rank, as in 0,1; the default, -1, is the CPU");
  auto* type = command.add_option("--amp-dtype", options.amp_dtype, "Use mixed precision with this type")
                   ->check(CLI::IsMember(half_type_names()));
  auto* on = command.add_flag_callback(
      "--use-amp", [this] { options.use_amp = true; },
      "Use mixed precision; the default is the setting that validation used");
  command.add_flag_callback("--no-amp", [this] { options.use_amp = false; }, "Compute in float32")->excludes(on, type);
  add_overrides_flag(command, options.overrides);
  add_plain_logging_flag(command, plain);
}

}  // namespace trainer
