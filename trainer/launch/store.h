#pragma once

#include <torch/csrc/distributed/c10d/Store.hpp>

#include "trainer/launch/placement.h"
#include "trainer/launch/sockets.h"

namespace trainer {

/// Serves the store of the ranks' rendezvous from a thread, for as long as the result lives.
[[nodiscard]] c10::intrusive_ptr<c10d::Store> host_store(Listener listener);

/// Writes node 0's port to the launcher's store, and reads it back.
void publish_port(const Placement& placement, uint16_t port);
[[nodiscard]] std::optional<uint16_t> published_port(const Placement& placement);

}  // namespace trainer
