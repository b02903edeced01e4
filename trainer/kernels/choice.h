#pragma once

#include <torch/types.h>

#include "trainer/base/api.h"
#include "trainer/kernels/loops/loops.h"

// Each function of this layer has a fast path, and a plain one of ATen operations that is its reference.
namespace trainer {

/// False where `TRAINER_KERNELS` is "plain", or while a `PlainKernels` is in scope.
[[nodiscard]] bool fast_paths_are_on();

/// Whether `loops()` can compute on `tensor`: a non-empty float32 CPU tensor, with fast paths on and autocast off.
[[nodiscard]] bool suits_loops(const torch::Tensor& tensor);

/// The loops for the instruction set that libtorch has chosen, which `ATEN_CPU_CAPABILITY` can lower.
[[nodiscard]] const Loops& loops();

/// While it is in scope, this thread uses the plain paths, which support second derivatives. For the same
/// reason, libtorch's fused attention and cuDNN are then off in the whole process.
class TRAINER_API PlainKernels {
 public:
  PlainKernels();
  PlainKernels(const PlainKernels&) = delete;
  PlainKernels& operator=(const PlainKernels&) = delete;
  ~PlainKernels();
};

}  // namespace trainer
