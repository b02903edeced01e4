#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "trainer/diagnosis/batch_info.h"
#include "trainer/diagnosis/usage_policy.h"

// Finds state that changes the loss, but is outside the parameters and buffers.
namespace trainer {

/// The loss of a pass that leaves the gradients and the generators as they were.
[[nodiscard]] std::optional<double> loss_of_pass(const ModelView& model, const ForwardPass& forward,
                                                 torch::Device device);
/// Allows for the rounding of nondeterministic kernels. True if either loss is absent.
[[nodiscard]] bool is_same_loss(std::optional<double> first, std::optional<double> second, torch::Device device);

/// The warning for a batch that gave both `losses`. `abandoned` are the buffers that only the first pass read.
[[nodiscard]] Diagnostic diagnose_untracked_state(const ModelView& model, std::pair<double, double> losses,
                                                  const std::vector<std::string>& abandoned, const OptionNames& names);

}  // namespace trainer
