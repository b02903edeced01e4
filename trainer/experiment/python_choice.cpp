#include "trainer/experiment/python_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "registry/plugin_loader.h"
#include "trainer/base/wording.h"
#include "trainer/experiment/experiment.h"

namespace trainer {
namespace {

constexpr std::array kReadersAndModel = {"dataset_reader", "validation_dataset_reader", "model"};
constexpr const char* kRemoteCode = "transformers_modules";

/// Whether a finding is in a block that Python can build.
bool is_in_python_block(const Diagnostic& finding) {
  const std::string block = finding.config_path.substr(0, finding.config_path.find('.'));
  return block == "vocabulary" || std::ranges::count(kReadersAndModel, block) > 0;
}

bool is_missing_feature(const Diagnostic& error) {
  return error.code == Code::unknown_type || error.code == Code::unsupported;
}

Json type_at(const Place& block) { return block.value().is_string() ? block.value() : (block / "type").value(); }

bool has_plain_python(const Config& config) {
  return std::ranges::any_of(kReadersAndModel,
                             [&](const char* key) { return type_at(config.root() / key) == kPythonPlugin; });
}

/// The errors in the blocks that Python can build, when `config` is read with the types of `registry`.
std::vector<Diagnostic> errors_with(const Config& config, const Registry& registry) {
  const Config trial = config.unread_copy();
  std::ignore = read_config<Experiment>(trial, registry);
  std::vector<Diagnostic> errors = trial.findings();
  std::erase_if(errors, [](const Diagnostic& finding) {
    return finding.severity != Severity::error || !is_in_python_block(finding);
  });
  return errors;
}

void add_python_hint(Diagnostic& error, bool has_packages) {
  if (!is_in_python_block(error)) {
    if (has_packages) error.with_note("only readers, vocabularies and models come from Python packages");
  } else if (has_packages) {
    return;
  } else if (error.code == Code::unsupported) {
    error.with_note("with `--include-package allennlp_models`, AllenNLP itself builds the readers and the model");
  } else if (error.notes.empty()) {
    error.with_note("if it is a Python class, pass `--include-package PACKAGE`, with the package that registers it");
  }
}

void check_python_pairing(const Config& config) {
  if (!has_plain_python(config)) return;
  for (const char* key : kReadersAndModel) {
    const Place block = config.root() / key;
    if (!block.given() || type_at(block) == kPythonPlugin || type_at(block) == "from_archive") continue;
    block.report((block / "type")
                     .diagnose(Code::conflicting_options, fmt::format("`{}` must have the type `python` too", key))
                     .with_note("a `python` model and a `python` reader work only with each other"));
  }
  for (const char* key : {"vocabulary", "datasets_for_vocab_creation"}) {
    const Place block = config.root() / key;
    if (block.given()) block.report(block.diagnose(Code::conflicting_options, "a `python` reader has no vocabulary"));
  }
}

/// With `trust_remote_code`, `transformers` runs the code in a pretrained model's folder, as the package `kRemoteCode`.
void check_remote_code(const Place& place, const Json& value) {
  if (place.key() == "trust_remote_code" && !value.is_null() && value != false) {
    place.report(place.diagnose(Code::invalid_plugin, "a pretrained model's own code is not in an included package")
                     .with_help(fmt::format("if you trust that code, pass `--include-package {}`", kRemoteCode)));
  }
  if (!value.is_structured()) return;
  for (const auto& [key, item] : value.items()) check_remote_code(place / key, item);
}

}  // namespace

void use_allennlp_types(const Json& config, Registry& registry) {
  load_installed_plugin(kPythonPlugin, registry);
  registry.python().use_allennlp(config, registry);
}

void choose_types(const Config& config, Registry& registry) {
  if (registry.python().packages.empty()) return;
  if (has_plain_python(config)) {
    load_installed_plugin(kPythonPlugin, registry);
    return;
  }
  const Json plugins = (config.root() / "plugins").value();
  const bool is_asked = plugins.is_array() && std::ranges::count(plugins, Json(kPythonPlugin)) > 0;
  const std::vector<Diagnostic> errors = errors_with(config, registry);
  if (is_asked || std::ranges::any_of(errors, is_missing_feature)) {
    use_allennlp_types(config.value(), registry);
    return;
  }
  if (errors.empty()) return;

  // A package may register its own class under a native type's name. Use Python's types if that removes the errors.
  Registry theirs = registry;
  try {
    use_allennlp_types(config.value(), theirs);
  } catch (Error& error) {
    error.diagnostics().front().severity = Severity::note;
    config.root().report(error.diagnostics().front());
    return;
  }
  if (errors_with(config, theirs).empty()) registry = theirs;
}

void check_python_types(const Config& config, const Registry& registry) {
  for (Diagnostic& finding : config.findings()) {
    if (is_missing_feature(finding)) add_python_hint(finding, !registry.python().packages.empty());
  }
  check_python_pairing(config);
  if (!runs_in_python(config) || std::ranges::count(registry.python().package_names(), kRemoteCode) > 0) return;
  for (const char* key : kReadersAndModel) check_remote_code(config.root() / key, (config.root() / key).value());
}

bool runs_in_python(const Config& config) { return config.plugins_in_use().contains(kPythonPlugin); }

std::optional<std::string> describe_choice(const Config& config, const Registry& registry) {
  const PythonSupport& python = registry.python();
  if (python.packages.empty()) return std::nullopt;
  if (runs_in_python(config)) return fmt::format("The reader and the model run in {}.", python.describe_runtime());
  return fmt::format("All types are native, so {} will not run. `plugins: ['python']` would use Python's classes.",
                     quote_all(python.package_names()));
}

}  // namespace trainer
