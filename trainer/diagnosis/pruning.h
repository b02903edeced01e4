#pragma once

#include <torch/types.h>

#include <optional>
#include <string>

namespace trainer {

/// Frees the values and keeps the shape. Any later read throws a `c10::Error` that `pruned_name_in` recognizes.
void prune(const torch::Tensor& tensor, const std::string& name);
[[nodiscard]] bool is_pruned(const torch::Tensor& tensor);
/// The parameter whose use caused `error`, if that is what happened.
[[nodiscard]] std::optional<std::string> pruned_name_in(const std::exception& error);

}  // namespace trainer
