#pragma once

#include <torch/types.h>

#include "registry/config.h"

namespace trainer {

/// Counts in a child process, because a process that has initialized CUDA cannot fork ranks that use it.
[[nodiscard]] int64_t count_gpus();

/// What this build can run on, such as "CPU (AVX2), Gloo, CUDA (2 GPUs), NCCL".
[[nodiscard]] std::string describe_backends();

/// The CPU for -1, and otherwise that GPU. One that is not there is `device-unavailable`, at `place`.
/// If a plugin has registered a device with libtorch, as the tests do, that takes the GPUs' place.
[[nodiscard]] torch::Device device_for(int64_t id, const Place& place = {});

}  // namespace trainer
