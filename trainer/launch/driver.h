#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "trainer/base/json.h"

// Queries NVIDIA's driver directly, which also works where libtorch cannot use the driver.
namespace trainer {

struct Gpu {
  std::string name;
  int major = 0;  ///< Of its compute capability.
  int minor = 0;
  int64_t memory_mb = 0;

  [[nodiscard]] bool has_bfloat16() const { return major >= 8; }
};

struct Driver {
  bool is_installed = false;
  std::string version = {};    ///< Such as "580.65.06", if the kernel module reports it.
  int cuda_version = 0;        ///< The newest supported CUDA version: 12040 for 12.4.
  std::string failure = {};    ///< Why the GPUs could not be listed, or empty.
  std::vector<Gpu> gpus = {};  ///< The GPUs that `CUDA_VISIBLE_DEVICES` allows, indexed by id.
};

void to_json(Json& json, const Gpu& gpu);
void from_json(const Json& json, Gpu& gpu);
void to_json(Json& json, const Driver& driver);
void from_json(const Json& json, Driver& driver);

/// Runs the query in a child process, because CUDA is unusable in any child that is forked after CUDA was initialized.
/// For the same reason, a process that will use a GPU itself must call `installed_driver` first.
[[nodiscard]] Driver query_driver();
/// The cached result of `query_driver`. Forked processes inherit it.
[[nodiscard]] const Driver& installed_driver();

/// "12.4" for 12040.
[[nodiscard]] std::string cuda_version_text(int64_t version);

}  // namespace trainer
