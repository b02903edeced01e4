#include "trainer/launch/driver.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "trainer/launch/channel.h"
#include "trainer/launch/poll_timer.h"

namespace trainer {
namespace {

/// The calls of the CUDA driver API that we need. Their signatures and numbers are part of its stable ABI.
class DriverLibrary {
 public:
  explicit DriverLibrary(void* handle) : handle_(handle) {}

  void fill(Driver& driver) const {
    constexpr int kNoDevice = 100;
    call("cuDriverGetVersion", &driver.cuda_version);
    if (const int status = call("cuInit", 0U); status != 0) {
      const char* text = "an unknown error";
      call("cuGetErrorString", status, &text);
      if (status != kNoDevice) driver.failure = fmt::format("{} (error {})", text == nullptr ? "" : text, status);
      return;
    }
    int count = 0;
    call("cuDeviceGetCount", &count);
    for (int id = 0; id < count; ++id) driver.gpus.push_back(describe(id));
  }

 private:
  [[nodiscard]] Gpu describe(int id) const {
    constexpr int kMajorAttribute = 75;
    constexpr int kMinorAttribute = 76;
    Gpu gpu;
    int device = 0;
    std::array<char, 256> name{};
    size_t bytes = 0;
    call("cuDeviceGet", &device, id);
    call("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    call("cuDeviceGetAttribute", &gpu.major, kMajorAttribute, device);
    call("cuDeviceGetAttribute", &gpu.minor, kMinorAttribute, device);
    call("cuDeviceTotalMem_v2", &bytes, device);
    gpu.name = name.data();
    gpu.memory_mb = static_cast<int64_t>(bytes >> 20U);
    return gpu;
  }

  template <class... Arguments>
  int call(const char* name, Arguments... arguments) const {  // NOLINT(modernize-use-nodiscard)
    constexpr int kNotFound = 500;
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(handle_, name));
    return function == nullptr ? kNotFound : function(arguments...);
  }

  void* handle_;
};

Driver query_driver_in_process() {
  void* handle = dlopen("libcuda.so.1", RTLD_LAZY);
  if (handle == nullptr) return {};
  Driver driver{.is_installed = true};
  std::ifstream("/sys/module/nvidia/version") >> driver.version;
  DriverLibrary(handle).fill(driver);
  return driver;
}

}  // namespace

void to_json(Json& json, const Gpu& gpu) {
  json = {{"name", gpu.name}, {"compute_capability", {gpu.major, gpu.minor}}, {"memory_MB", gpu.memory_mb}};
}

void from_json(const Json& json, Gpu& gpu) {
  const Json& capability = json.at("compute_capability");
  gpu = {json.at("name"), capability.at(0), capability.at(1), json.at("memory_MB")};
}

void to_json(Json& json, const Driver& driver) {
  json = {{"installed", driver.is_installed},
          {"version", driver.version},
          {"cuda_version", driver.cuda_version},
          {"failure", driver.failure},
          {"gpus", driver.gpus}};
}

void from_json(const Json& json, Driver& driver) {
  driver = {json.at("installed"), json.at("version"), json.at("cuda_version"), json.at("failure"), json.at("gpus")};
}

Driver query_driver() {
  constexpr double kMaxWaitSeconds = 60;  // Eight GPUs without persistence mode take about 20 s.
  auto [parent_end, child_end] = Channel::make_pair();
  const pid_t child = fork();
  if (child == 0) {
    child_end.send({Topic::result, query_driver_in_process()});
    _exit(0);
  }
  std::optional<Message> answer;
  bool has_ended = child < 0;
  PollTimer timer;
  for (double waited = 0; !answer && !has_ended && waited < kMaxWaitSeconds;) {
    waited += timer.wait({parent_end.descriptor()});
    has_ended = waitpid(child, nullptr, WNOHANG) != 0;
    answer = parent_end.receive();
  }
  // A process that hangs in the driver may not end at all, so it is not waited for.
  if (!has_ended) answer ? waitpid(child, nullptr, 0) : kill(child, SIGKILL);
  if (answer) return answer->content;
  return {.is_installed = true, .failure = has_ended ? "it crashed" : "it did not answer within a minute"};
}

const Driver& installed_driver() {
  static const Driver driver = query_driver();
  return driver;
}

std::string cuda_version_text(int64_t version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace trainer
