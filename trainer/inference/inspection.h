#pragma once

#include "trainer/diagnosis/verdict.h"
#include "trainer/base/reporter.h"
#include "trainer/report/outline.h"

namespace trainer {

/// Each parameter's size, and its state as far as the model itself knows it.
[[nodiscard]] Outline outline_of(const torch::nn::Module& model);

/// The same, with what the probe has found out about `parameters`.
[[nodiscard]] Outline outline_of(const torch::nn::Module& model, const Parameters& parameters,
                                 const std::vector<Usage>& usage, const Verdict& verdict);

/// Reads the data, and builds and probes the model, on the CPU and without writing a file. `sink` gets the outline
/// even if the probe's verdict is then thrown.
void inspect_config(const Config& config, const Registry& registry, Reporter& reporter,
                    const std::function<void(const Outline&)>& sink);

/// The outline at the end of the archive's training.
[[nodiscard]] Outline inspect_archive(const std::string& location, const std::vector<std::string>& overrides,
                                      Registry registry, Reporter& reporter);

}  // namespace trainer
