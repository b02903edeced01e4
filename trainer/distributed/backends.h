#pragma once

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "trainer/distributed/group.h"
#include "trainer/launch/placement.h"
#include "trainer/launch/sockets.h"

namespace trainer {

struct Group::Backends {
  /// For gradients and weights: NCCL on GPUs, Gloo on the CPU.
  c10::intrusive_ptr<c10d::ProcessGroup> data;
  /// For decisions and metrics: always Gloo, on host tensors.
  c10::intrusive_ptr<c10d::ProcessGroup> control;
};

/// Serves the store in which the ranks meet, from a thread, for as long as the result lives.
[[nodiscard]] c10::intrusive_ptr<c10d::Store> host_store(Listener listener);

/// Returns when all ranks have called it.
[[nodiscard]] std::shared_ptr<Group::Backends> connect_backends(const Rendezvous& rendezvous, torch::Device device);

/// Leaves node 0's port in the launcher's store, and fetches it from there.
void publish_port(const Placement& placement, uint16_t port);
[[nodiscard]] std::optional<uint16_t> published_port(const Placement& placement);

}  // namespace trainer
