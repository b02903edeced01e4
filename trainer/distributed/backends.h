#pragma once

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include "trainer/distributed/group.h"

namespace trainer {

struct Group::Backends {
  /// For gradients and weights: NCCL on GPUs, Gloo on the CPU.
  c10::intrusive_ptr<c10d::ProcessGroup> data;
  /// For the control record and metrics: always Gloo, on host tensors.
  c10::intrusive_ptr<c10d::ProcessGroup> control;
};

/// The timeout of our process groups and stores, since a watchdog outside the ranks decides that a wait is too long.
/// It still fits the 32 bits that Gloo has for it.
inline constexpr std::chrono::milliseconds kNoTimeout = std::chrono::days(20);

/// Returns when all ranks have called it.
[[nodiscard]] std::shared_ptr<Group::Backends> connect_backends(const Rendezvous& rendezvous, torch::Device device);

}  // namespace trainer
