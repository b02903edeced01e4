#include "trainer/launch/devices.h"

#include <ATen/Version.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <torch/cuda.h>
#include <unistd.h>

#include "trainer/base/wording.h"
#include "trainer/io/files.h"

namespace trainer {

int64_t count_gpus() {
  static const int64_t count = [] {
    const pid_t child = fork();
    if (child == 0) _exit(static_cast<int>(torch::cuda::device_count()));
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
  }();
  return count;
}

std::string describe_backends() {
  std::string text = fmt::format("CPU ({}), Gloo", at::get_cpu_capability());
  if (c10::impl::hasDeviceGuardImpl(torch::kCUDA)) text += fmt::format(", CUDA ({})", counted(count_gpus(), "GPU"));
#ifdef USE_C10D_NCCL
  text += ", NCCL";
#endif
  return text;
}

torch::Device device_for(int64_t id, const Place& place) {
  if (id < 0) return torch::kCPU;
  if (c10::is_privateuse1_backend_registered()) return {c10::kPrivateUse1, static_cast<torch::DeviceIndex>(id)};
  if (id < count_gpus()) return {torch::kCUDA, static_cast<torch::DeviceIndex>(id)};
  Diagnostic diagnostic = place.diagnose(Code::device_unavailable, fmt::format("there is no GPU {}", id));
  if (!c10::impl::hasDeviceGuardImpl(torch::kCUDA)) {
    diagnostic.with_note("this build's libtorch has no CUDA support");
  } else {
    diagnostic.with_note(fmt::format("this process sees {}", counted(count_gpus(), "GPU")));
  }
  if (const auto visible = environment_variable("CUDA_VISIBLE_DEVICES")) {
    diagnostic.with_note("`CUDA_VISIBLE_DEVICES` is " + *visible);
  }
  throw Error(diagnostic.with_help("-1 is the CPU; `cuda_devices: [-1, -1]` runs two ranks on it"));
}

}  // namespace trainer
