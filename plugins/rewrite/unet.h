#pragma once

#include "cells.h"

namespace trainer::rewrite {

/// A U-Net with three scales, which gives logits for each cell of packed grids. Grids interact only through BatchNorm's
/// statistics in training.
class UNet final : public torch::nn::Module {
 public:
  UNet(int64_t inputs, int64_t width, int64_t classes);

  /// From [cells, inputs] to [cells, classes].
  [[nodiscard]] torch::Tensor forward(const torch::Tensor& cells, const Shapes& shapes) const;

 private:
  class Block;

  std::shared_ptr<Block> down1_;
  std::shared_ptr<Block> down2_;
  std::shared_ptr<Block> down3_;
  std::shared_ptr<Block> up2_;
  std::shared_ptr<Block> up1_;
  Linear output_;
};

}  // namespace trainer::rewrite
