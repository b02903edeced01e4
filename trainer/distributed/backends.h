#pragma once

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "trainer/distributed/group.h"
#include "trainer/io/files.h"

namespace trainer {

struct Group::Backends {
  /// For gradients and weights: NCCL on GPUs, Gloo on the CPU.
  c10::intrusive_ptr<c10d::ProcessGroup> data;
  /// For decisions and metrics: always Gloo, on host tensors.
  c10::intrusive_ptr<c10d::ProcessGroup> control;
};

/// A socket that listens on a free port of the loopback interface.
struct Listener {
  Descriptor socket;
  uint16_t port = 0;

  Listener();
};

/// Serves the store in which the ranks meet, from a thread, for as long as the result lives.
[[nodiscard]] c10::intrusive_ptr<c10d::Store> host_store(Listener listener);

/// Returns when all ranks have called it.
[[nodiscard]] std::shared_ptr<Group::Backends> connect_backends(uint16_t port, int rank, int size,
                                                                torch::Device device);

}  // namespace trainer
