#pragma once

#include "cells.h"

namespace trainer::rewrite {

/// A 3x3 convolution of packed grids, with zeros around each. Its parameters are shaped and initialized as `Conv2d`'s.
class Convolution final : public torch::nn::Module {
 public:
  Convolution(int64_t inputs, int64_t outputs);

  /// From [cells, inputs] to [cells, outputs]. `neighbours` comes from `neighbours_in`.
  [[nodiscard]] torch::Tensor forward(const torch::Tensor& cells, const torch::Tensor& neighbours) const;

 private:
  torch::Tensor weight_;
  torch::Tensor bias_;
};

}  // namespace trainer::rewrite
