#pragma once

#include <torch/types.h>

#include "trainer/kernels/loops/loops.h"

namespace trainer {

/// As `torch::dropout`, with a different random stream.
[[nodiscard]] torch::Tensor drop_out(const torch::Tensor& input, double rate, bool training = true);

/// Seeds a mask with one number from libtorch's CPU generator, unless `rate` is 0.
[[nodiscard]] DropMask draw_mask(double rate);

}  // namespace trainer
