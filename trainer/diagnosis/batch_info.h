#pragma once

#include <torch/types.h>

#include <functional>
#include <string>

#include "trainer/base/diagnostic.h"

namespace trainer {

/// Computes a batch's loss, which is undefined if it has none. Each call gives the same result.
using ForwardPass = std::function<torch::Tensor()>;

/// What a caller can offer to explain a batch's failure. Any of it may be empty.
struct BatchInfo {
  ForwardPass forward = nullptr;
  /// Completes "the batch has ...", as in "lines 3-10 of `train.csv`".
  std::function<std::string()> origin = nullptr;
  /// For an exception from the backward pass that a replay does not explain.
  std::function<Diagnostic(const std::exception&)> explain = nullptr;
};

}  // namespace trainer
