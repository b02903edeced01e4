#pragma once

#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>

#include <deque>
#include <mutex>

#include "trainer/distributed/group.h"

namespace trainer {

class GradientReducer;

struct Group::Backends {
  /// For gradients and weights: by default NCCL on GPUs, and Gloo on the CPU.
  c10::intrusive_ptr<c10d::ProcessGroup> data;
  /// For the control record and metrics: always Gloo, on host tensors.
  c10::intrusive_ptr<c10d::ProcessGroup> control;

  /// The reducers that have buckets to launch in a backward pass through several models. Only the first may launch
  /// them; otherwise ranks that use different parameters would issue their collectives in different orders.
  std::deque<GradientReducer*> launch_queue = {};
  std::unique_ptr<std::recursive_mutex> launch_mutex = std::make_unique<std::recursive_mutex>();
};

/// The timeout of our process groups and stores: in effect none, since the supervisor detects stalls. It still fits
/// Gloo's 32-bit count of milliseconds.
inline constexpr std::chrono::milliseconds kNoTimeout = std::chrono::days(20);

[[nodiscard]] c10::intrusive_ptr<c10d::Store> connect_store(const Rendezvous& rendezvous);
/// Blocks until all ranks have called it.
[[nodiscard]] std::shared_ptr<Group::Backends> connect_backends(const Rendezvous& rendezvous, torch::Device device);

/// Such as "2.28.9". Nothing if this build's libtorch has no NCCL.
[[nodiscard]] std::optional<std::string> nccl_version();

}  // namespace trainer
