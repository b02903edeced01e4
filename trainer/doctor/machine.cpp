#include "trainer/doctor/machine.h"

#include <fmt/format.h>
#include <torch/version.h>
#include <unistd.h>

#include <filesystem>

#include "trainer/base/escaping.h"
#include "trainer/distributed/backends.h"
#include "trainer/launch/devices.h"
#include "trainer/launch/sockets.h"

namespace trainer {
namespace {

Json communication_variables() {
  Json variables = Json::object();
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry;
    const std::string name(setting.substr(0, setting.find('=')));
    if (name.starts_with("NCCL_") || name.starts_with("GLOO_") || name == "CUDA_VISIBLE_DEVICES") {
      variables[name] = setting.substr(std::min(setting.size(), name.size() + 1));
    }
  }
  return variables;
}

std::string driver_text(const Driver& driver) {
  if (!driver.is_installed) return "none";
  return fmt::format("{}{}for CUDA up to {}{}{}", driver.version, driver.version.empty() ? "" : ", ",
                     cuda_version_text(driver.cuda_version),
                     driver.failure.empty() ? "" : "; it fails: ", driver.failure);
}

}  // namespace

Json describe_machine() {
  const std::optional<int64_t> cuda = libtorch_cuda_version();
  const std::optional<std::string> nccl = nccl_version();
  std::error_code absent;
  const std::filesystem::space_info shared = std::filesystem::space("/dev/shm", absent);
  return {{"host", host_name()},
          {"libtorch", TORCH_VERSION},
          {"cuda", cuda ? Json(cuda_version_text(*cuda)) : Json()},
          {"nccl", nccl ? Json(*nccl) : Json()},
          {"driver", installed_driver()},
          {"shared_memory_MB", absent ? 0 : shared.available >> 20U},
          {"variables", communication_variables()}};
}

std::vector<std::string> machine_lines(const Json& machine) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view name, const std::string& value) {
    lines.push_back(fmt::format("{:<10}{}", name, escaped(value)));
  };
  const Driver driver = machine.at("driver");
  const Json& cuda = machine.at("cuda");
  add("host", machine.at("host"));
  add("driver", driver_text(driver));
  add("libtorch", fmt::format("{}, {}", machine.at("libtorch").get<std::string>(),
                              cuda.is_null() ? "without CUDA" : "for CUDA " + cuda.get<std::string>()));
  add("NCCL", machine.at("nccl").is_null() ? "none" : machine.at("nccl").get<std::string>());
  if (driver.gpus.empty()) add("GPUs", "none");
  for (size_t id = 0; const Gpu& gpu : driver.gpus) {
    add(fmt::format("GPU {}", id++),
        fmt::format("{}, compute capability {}.{}, {} MiB", gpu.name, gpu.major, gpu.minor, gpu.memory_mb));
  }
  add("/dev/shm", fmt::format("{} MiB free", machine.at("shared_memory_MB").get<int64_t>()));
  for (const auto& [name, value] : machine.at("variables").items()) {
    add("variable", name + "=" + value.get<std::string>());
  }
  return lines;
}

}  // namespace trainer
