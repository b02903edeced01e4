#pragma once

#include <functional>
#include <optional>

#include "trainer/base/reporter.h"
#include "trainer/distributed/group.h"
#include "trainer/io/files.h"
#include "trainer/launch/placement.h"

namespace trainer {

struct Job {
  std::optional<double> timeout = std::nullopt;  ///< The seconds without progress that end the job.
  Place timeout_place = {};
  Path log_folder = {};  ///< If set, rank N's stdout and stderr go to `out_workerN.log` in it.
  int64_t max_restarts = 0;
  bool saves_on_stop = false;       ///< Whether the ranks save a checkpoint on a stop signal.
  bool checks_connections = false;  ///< Whether the ranks begin with `check_connections`.

  /// Runs on each node after the rendezvous, before the ranks start: they share what it loads.
  std::function<void(Reporter&)> prepare = [](Reporter&) {};
  /// These run on node 0. `on_result` gets what a rank gives to `Group::deliver`.
  std::function<void(Reporter&)> before_restart = [](Reporter&) {};
  std::function<void(const Json&)> on_result = [](const Json&) {};

  [[nodiscard]] Path log_of(int rank) const {
    return log_folder.empty() ? Path() : log_folder / ("out_worker" + std::to_string(rank) + ".log");
  }
};

/// What every rank runs. Only rank 0's lines reach the user, and each distinct diagnostic does so once.
using RankMain = std::function<void(Group&, Reporter&)>;

/// The job failed, and another process has already printed the error to the same terminal.
struct ReportedElsewhere : std::exception {
  int exit_status;

  explicit ReportedElsewhere(int exit_status) : exit_status(exit_status) {}
};

/// Forks this node's ranks, and returns when the ranks of all nodes have finished. Only node 0 reports their output
/// to `reporter`. The first failure kills all ranks, and is thrown on each node; a signal throws `Interrupted`.
/// No rank outlives this call or this process.
///
/// The caller must not have run a tensor operation, since neither a thread pool nor CUDA survives a fork.
void supervise(const Placement& placement, const Job& job, Reporter& reporter, const RankMain& main);

}  // namespace trainer
