#include "trainer/run/fingerprint.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/run/data_fingerprint.h"

namespace trainer {
namespace {

constexpr const char* kAllowedChanges =
    "`--recover` allows more epochs, another number of ranks or accumulation steps, and another `shard_optimizer`";

/// The config without the keys that may change on `--recover`.
Json fixed_part(Json config, bool keeps_distributed) {
  for (const char* key : {"num_epochs", "num_gradient_accumulation_steps", "cuda_device"}) config["trainer"].erase(key);
  if (!keeps_distributed) {
    config.erase("distributed");
    return config;
  }
  for (const char* key : {"cuda_devices", "num_nodes", "primary_address", "primary_port", "timeout", "max_restarts",
                          "backend", "shard_optimizer"}) {
    config["distributed"].erase(key);
  }
  return config;
}

void add_differences(const Json& before, const Json& now, const Place& place, std::vector<Diagnostic>& found) {
  if (before == now) return;
  if (before.is_object() && now.is_object()) {
    Json all = before;
    all.update(now);
    for (const auto& [key, value] : all.items()) {
      add_differences(before.value(key, Json()), now.value(key, Json()), place / key, found);
    }
    return;
  }
  const auto shown = [](const Json& value) { return value.is_null() ? "absent" : to_text(value); };
  found.push_back(place.diagnose(Code::run_changed,
                                 fmt::format("`{}` was {}, and is now {}", place.path(), shown(before), shown(now))));
}

Json epochs_in(const Json& config) {
  return config.at("trainer").value("num_epochs", Json(TrainerOptions().num_epochs));
}

std::vector<Diagnostic> forbidden_changes(const Json& before, const Config& config) {
  const Json& now = config.value();
  const bool both_distributed =
      before.value("distributed", Json()).is_object() && now.value("distributed", Json()).is_object();
  std::vector<Diagnostic> found;
  add_differences(fixed_part(before, both_distributed), fixed_part(now, both_distributed), config.root(), found);
  if (epochs_in(now) < epochs_in(before)) {
    add_differences(epochs_in(before), epochs_in(now), config.root() / "trainer" / "num_epochs", found);
  }
  return found;
}

}  // namespace

Json fingerprint_of(const RunInputs& inputs) {
  return {{"config", inputs.config.value()}, {"data", data_fingerprint(inputs.data)}};
}

bool is_same_config(const Json& before, const Config& config) { return forbidden_changes(before, config).empty(); }

bool has_more_epochs(const Json& before, const Config& config) { return epochs_in(config.value()) > epochs_in(before); }

void check_same_config(const Json& before, const Config& config) {
  std::vector<Diagnostic> found = forbidden_changes(before, config);
  if (found.empty()) return;
  found.back().with_help(kAllowedChanges);
  throw Error(found);
}

void check_same_run(const Checkpoint& checkpoint, const RunInputs& inputs) {
  check_same_config(checkpoint.fingerprint.at("config"), inputs.config);
  check_same_data(checkpoint.fingerprint.at("data"), checkpoint.format_version, inputs.data);
}

void check_same_data(const Json& before, int format_version, const Datasets& data) {
  const auto changes = data_changes(before, format_version, data);
  if (changes.empty()) return;
  Diagnostic diagnostic(Code::run_changed, "the data is not what the run was trained on");
  diagnostic.notes = changes;
  throw Error(
      diagnostic.with_help("restore the data files, or start a new run from these weights with `from_archive`"));
}

}  // namespace trainer
