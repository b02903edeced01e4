#pragma once

#include <torch/types.h>

#include <vector>

#include "trainer/diagnosis/gradient_norms.h"

// These skip parameters that have no gradient.
namespace trainer {

/// What a step needs to know on the host.
struct Readings {
  std::vector<double> scalars;
  std::vector<double> norms;  ///< Each parameter's L2 norm of its gradient, or 0.
};

/// Takes one host synchronization. `scalars` are on the gradients' device.
[[nodiscard]] Readings read_norms_and_scalars(const std::vector<torch::Tensor>& parameters,
                                              const std::vector<torch::Tensor>& scalars, const NormFunction& norms);
void scale_gradients(const std::vector<torch::Tensor>& parameters, double factor);
void clamp_gradients(const std::vector<torch::Tensor>& parameters, double limit);
/// An undefined `sum` becomes `gradient` itself.
void add_to(torch::Tensor& sum, const torch::Tensor& gradient);
/// Makes the gradients undefined, since zeros would let momentum and weight decay act.
void clear_gradients(const std::vector<torch::Tensor>& parameters);

}  // namespace trainer
