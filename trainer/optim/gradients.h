#pragma once

#include <torch/types.h>

#include <vector>

// These pass over parameters that have no gradient.
namespace trainer {

/// The L2 norm of all gradients as one vector.
[[nodiscard]] double gradient_norm(const std::vector<torch::Tensor>& parameters);
void scale_gradients(const std::vector<torch::Tensor>& parameters, double factor);
/// Scales them, and in the same pass finds out whether they are all finite.
[[nodiscard]] bool scale_and_check_gradients(const std::vector<torch::Tensor>& parameters, double factor);
void clamp_gradients(const std::vector<torch::Tensor>& parameters, double limit);
/// Undefines them, since zeros would let momentum and weight decay act.
void clear_gradients(const std::vector<torch::Tensor>& parameters);

}  // namespace trainer
