#pragma once

#include <torch/types.h>

#include "registry/config.h"
#include "trainer/launch/driver.h"

namespace trainer {

/// The GPUs that this build can use. It does not initialize CUDA.
[[nodiscard]] int64_t count_gpus();

/// The version of CUDA that libtorch was built for, as 13000 for 13.0. Nothing for a build without CUDA.
[[nodiscard]] std::optional<int64_t> libtorch_cuda_version();

/// If a libtorch built for `cuda_version` cannot use `driver`, adds the reason and the fix to `diagnostic`.
void explain_driver(const Driver& driver, std::optional<int64_t> cuda_version, Diagnostic& diagnostic);

/// The GPU behind a device from `device_for`, if the driver lists it.
[[nodiscard]] std::optional<Gpu> gpu_of(torch::Device device);

/// What this build can run on, such as "CPU (AVX2), Gloo, CUDA (2 GPUs), NCCL".
[[nodiscard]] std::string describe_backends();

/// The CPU for -1, and otherwise that GPU. Throws `device-unavailable` at `place` if it does not exist.
/// If a plugin has registered a `PrivateUse1` backend, as the tests do, its devices replace the GPUs.
[[nodiscard]] torch::Device device_for(int64_t id, const Place& place = {});

}  // namespace trainer
