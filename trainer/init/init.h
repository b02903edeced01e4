#pragma once

#include <optional>
#include <string>
#include <vector>

#include "registry/registry.h"
#include "trainer/base/reporter.h"

namespace trainer {

/// The flags of `trainer init`. A column is a name, or a number from 0.
struct InitOptions {
  std::string data;
  std::vector<std::string> texts = {};
  std::vector<std::string> labels = {};
  std::optional<std::string> validation = std::nullopt;
  std::optional<std::string> test = std::nullopt;
  std::optional<std::string> model = std::nullopt;
  std::optional<std::string> task = std::nullopt;  ///< One of `task_names()`.
  std::optional<bool> header = std::nullopt;
  std::optional<std::string> encoding = std::nullopt;
  int64_t gpus = 0;
};

[[nodiscard]] std::vector<std::string> task_names();

/// A commented config for the data, which has been read as training will read it. `reporter` gets a summary.
/// Where the data is ambiguous, the error names the flag that resolves it.
[[nodiscard]] std::string initial_config(const InitOptions& options, Registry registry, Reporter& reporter);

}  // namespace trainer
