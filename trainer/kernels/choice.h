#pragma once

#include <torch/types.h>

#include "trainer/kernels/loops/loops.h"

// Each function of this layer has a fast path, and a plain one of ATen operations that is its reference.
namespace trainer {

/// False where `TRAINER_KERNELS` is "plain", or while a `PlainKernels` lives.
[[nodiscard]] bool fast_paths_are_on();

/// Whether `loops()` can compute on `tensor`: it has floats in main memory, and autocast is off.
[[nodiscard]] bool suits_loops(const torch::Tensor& tensor);

/// Those of the instruction set that libtorch has chosen, which `ATEN_CPU_CAPABILITY` can lower.
[[nodiscard]] const Loops& loops();

/// While it lives, this thread takes the plain paths. Only they have second derivatives.
class PlainKernels {
 public:
  PlainKernels();
  PlainKernels(const PlainKernels&) = delete;
  PlainKernels& operator=(const PlainKernels&) = delete;
  ~PlainKernels();
};

}  // namespace trainer
