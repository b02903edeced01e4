#pragma once

#include <optional>

#include "registry/registry.h"
#include "trainer/io/files.h"
#include "trainer/io/reporter.h"

namespace trainer {

struct TrainOptions {
  Path folder;
  bool force = false;    ///< Replaces a run that is already in the folder.
  bool dry_run = false;  ///< Stops before step 1.
};

/// Checks `config`, reads the data, and trains on as many ranks as it asks for. Returns the final metrics, or
/// nothing for a dry run. The caller must not have run a tensor operation: see `supervise`.
std::optional<Json> train(const Config& config, const Registry& registry, const TrainOptions& options,
                          Reporter& reporter);

}  // namespace trainer
