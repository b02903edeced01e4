#pragma once

#include <vector>

#include "trainer/launch/channel.h"
#include "trainer/launch/supervisor.h"

// How the supervisors of a job find one another. Each keeps a connection to node 0.
namespace trainer {

struct NodeInfo {
  std::string host;
  int first_rank = 0;
  int ranks = 0;
  std::optional<Channel> link = std::nullopt;  ///< Node 0 has none to itself.

  /// "node 1 (gpu07, ranks 2-3)"
  [[nodiscard]] std::string name(size_t number) const;
};

/// On node 0: all nodes, in order. Throws `node-missing` unless all join within the timeout.
[[nodiscard]] std::vector<NodeInfo> gather_nodes(const Placement& placement, const Job& job, Reporter& reporter);

/// On any other node: the connection to node 0.
[[nodiscard]] Channel join_primary(const Placement& placement, const Job& job, Reporter& reporter);

}  // namespace trainer
