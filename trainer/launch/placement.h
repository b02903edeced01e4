#pragma once

#include <torch/types.h>

#include <optional>
#include <string>
#include <vector>

#include "trainer/launch/options.h"

namespace trainer {

inline constexpr const char* kLoopback = "127.0.0.1";

/// This process's position in the job. A node is one supervisor process with its ranks. There is usually one for each
/// machine, but one for each rank if the launcher starts a process for each.
struct Placement {
  std::vector<torch::Device> devices = {};  ///< One for each of this node's ranks.
  int node = 0;
  int nodes = 1;
  std::string address = kLoopback;  ///< Node 0's address.
  uint16_t port = 0;
  bool has_launcher = false;
  bool uses_launcher_store = false;  ///< torchrun's store listens on `port`; node 0 publishes its own port there.
  int nodes_on_machine = 1;
  int attempt = 0;                      ///< How many times the launcher has restarted the job.
  std::string launcher_variables = {};  ///< Those that identified the launcher, as "`RANK=0` and `WORLD_SIZE=2`".
  std::string remark = {};              ///< For the user: why a launcher's variables were ignored.
  bool gloo_only = false;               ///< Ranks on GPUs use Gloo too.

  [[nodiscard]] bool is_alone() const { return nodes == 1 && devices.size() == 1; }
};

/// The variables of `torchrun` or `srun` take precedence over the config, unless `node_rank` is given. Throws
/// `invalid-launch` or `device-unavailable`.
[[nodiscard]] Placement place_ranks(const DistributedOptions& options, std::optional<int> node_rank = std::nullopt);
/// The same for a config without `distributed`. `place` is that of `cuda_device`.
[[nodiscard]] Placement place_one_rank(std::optional<int64_t> cuda_device, const Place& place,
                                       std::optional<int> node_rank);

/// The first name of a list such as "gpu[03-05,9],login".
[[nodiscard]] std::string first_slurm_host(const std::string& list);

}  // namespace trainer
