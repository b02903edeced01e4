#pragma once

#include <torch/nn/module.h>

#include "registry/registry.h"
#include "trainer/base/reporter.h"
#include "trainer/report/outline.h"

namespace trainer {

/// Each parameter's size, and its state as far as the model itself knows it.
[[nodiscard]] Outline outline_of(const torch::nn::Module& model);

/// The outline at the end of the archive's training.
[[nodiscard]] Outline inspect_archive(const std::string& location, const std::vector<std::string>& overrides,
                                      Registry registry, Reporter& reporter);

}  // namespace trainer
