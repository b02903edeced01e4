#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "registry/registry.h"
#include "trainer/inference/inference.h"
#include "trainer/io/files.h"

// Each `add_*_command` adds a subcommand that runs during parsing. It fails by throwing an `Error`, or a
// `CLI::RuntimeError` with the exit status if it has already printed the error.
namespace trainer {

void add_init_command(CLI::App& app, const Registry& registry);
void add_train_command(CLI::App& app, const Registry& registry);
void add_evaluate_command(CLI::App& app, const Registry& registry);
void add_predict_command(CLI::App& app, const Registry& registry);
void add_check_command(CLI::App& app, const Registry& registry);
void add_inspect_command(CLI::App& app, const Registry& registry);
void add_export_command(CLI::App& app, const Registry& registry);
void add_describe_command(CLI::App& app, const Registry& registry);
void add_schema_command(CLI::App& app, const Registry& registry);
void add_compare_command(CLI::App& app);
void add_doctor_command(CLI::App& app);
void add_explain_command(CLI::App& app);
void add_new_plugin_command(CLI::App& app);

void add_overrides_flag(CLI::App& command, std::vector<std::string>& overrides);
void add_plain_logging_flag(CLI::App& command, bool& plain);
void add_devices_flag(CLI::App& command, std::vector<int64_t>& ids, const std::string& description);

/// The flags that `evaluate` and `predict` share.
struct InferenceFlags {
  InferenceOptions options;

  std::string output_file;
  bool plain = false;

  void add_to(CLI::App& command);
};

}  // namespace trainer
