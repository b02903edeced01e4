#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "registry/config.h"
#include "trainer/distributed/group.h"
#include "trainer/io/files.h"
#include "trainer/io/reporter.h"

namespace trainer {

struct Job {
  std::vector<torch::Device> devices;  ///< One for each rank.
  std::optional<double> timeout;       ///< The seconds without a sign of life from any rank that end the job.
  Place timeout_place;
  Path log_folder;  ///< Gets `out_workerN.log`, with whatever rank N prints by itself.

  [[nodiscard]] Path log_of(int rank) const { return log_folder / ("out_worker" + std::to_string(rank) + ".log"); }
};

/// What every rank runs. Only rank 0's lines reach the user, and each distinct diagnostic does so once.
using RankMain = std::function<void(Group&, Reporter&)>;

/// Forks the ranks, speaks for them through `reporter`, and returns when all have finished. The first failure ends
/// all of them, and is thrown. No rank outlives this call or this process.
///
/// The ranks share what the caller has loaded. It must not have run a tensor operation, since neither a thread
/// pool nor CUDA survives a fork.
void supervise(const Job& job, Reporter& reporter, const RankMain& main);

}  // namespace trainer
