#pragma once

#include <optional>
#include <string>

#include "trainer/diagnosis/batch_info.h"
#include "trainer/diagnosis/findings.h"
#include "trainer/diagnosis/model_view.h"

// Finds the place of a failure by running its batch again, slowly and without any reduction.
namespace trainer {

/// Where a NaN or an infinity began.
struct NonFiniteOrigin {
  bool in_gradient = false;  ///< The loss itself is finite.
  std::string site;          ///< "`log`, after `encoder.output`"; empty if it is not known.
  std::string parameter;     ///< The nearest one; may be empty.
  Span span = {};
};

/// Nothing if the loss and its gradients are finite. The parameters' own gradients are left as they are.
[[nodiscard]] std::optional<NonFiniteOrigin> find_non_finite(const ModelView& model, const ForwardPass& forward);

/// Whether a gradient is not finite however small the loss is made, as that of `sqrt` at 0. False for a mere overflow.
[[nodiscard]] bool has_singular_gradient(const ParameterInfos& parameters, const ForwardPass& forward);

/// `modified-in-place`, without the operations.
[[nodiscard]] Diagnostic diagnose_overwrite(const ModelView& model);

/// Explains an exception from the backward pass of `batch`: `modified-in-place`, with both operations if the batch can
/// be replayed, or else what the batch's `explain` says, or `backward-failed`.
[[nodiscard]] Diagnostic diagnose_backward_failure(const std::exception& error, const ModelView& model,
                                                   const BatchInfo& batch);

/// Where each parameter's gradient becomes zero. Meaningful only for those whose gradient is zero.
[[nodiscard]] std::vector<ZeroOrigin> find_zero_origins(const ModelView& model, const ForwardPass& forward);

}  // namespace trainer
