#pragma once

#include <functional>
#include <optional>
#include <string>

#include "trainer/models/model.h"
#include "trainer/nn/parameters.h"

// Finds the place of a failure by running its batch again, slowly and without any reduction.
namespace trainer {

/// A batch's forward pass, which gives the same result each time that it is called.
using ForwardPass = std::function<Output()>;

/// Where a NaN or an infinity began.
struct NonFiniteOrigin {
  bool in_gradient = false;  ///< The loss itself is finite.
  std::string site;          ///< "`log`, after `encoder.output`"; empty if it is not known.
  std::string parameter;     ///< The nearest one; may be empty.
};

/// Nothing if the loss and its gradients are finite. The parameters' own gradients are left as they are.
[[nodiscard]] std::optional<NonFiniteOrigin> find_non_finite(const Parameters& parameters, const ForwardPass& forward);

/// Explains an exception from the backward pass of `batch`: `modified-in-place` with both operations,
/// `out-of-memory`, or `backward-failed`.
[[nodiscard]] Diagnostic diagnose_backward_failure(const std::exception& error, const Model& model,
                                                   const Parameters& parameters, const Batch& batch,
                                                   const ForwardPass& forward);

/// The gradient of `loss` for each parameter, undefined where it has none. Nothing is accumulated.
[[nodiscard]] std::vector<torch::Tensor> gradients_for(const torch::Tensor& loss, const Parameters& parameters);

}  // namespace trainer
