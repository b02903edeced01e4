#pragma once

#include <optional>

#include "registry/registry.h"
#include "trainer/base/reporter.h"
#include "trainer/run/run_folder.h"

namespace trainer {

struct TrainOptions {
  Path folder;
  RunFolder::Mode mode = RunFolder::Mode::fresh;
  bool dry_run = false;  ///< Stops before step 1.
  std::optional<int> node_rank = std::nullopt;
};

/// Checks `config`, reads the data, and trains on as many ranks as it asks for. Returns the final metrics, except
/// for a dry run and on other nodes than the first. The caller must not have run a tensor operation: see `supervise`.
std::optional<Json> train(const Config& config, const Registry& registry, const TrainOptions& options,
                          Reporter& reporter);

/// Does all that comes before step 1, on the CPU and without writing a file. `sink` gets the model's outline, even if
/// the probe's verdict is then thrown.
void inspect_config(const Config& config, const Registry& registry, Reporter& reporter,
                    const std::function<void(const Outline&)>& sink);

}  // namespace trainer
