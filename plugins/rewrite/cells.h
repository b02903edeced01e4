#pragma once

#include "trainer/plugin.h"

// A batch's grids are flattened in row-major order and concatenated into one tensor [cells, channels]. Nothing is
// padded, so convolution, pooling and upsampling gather their inputs with indices that are computed on the host.
namespace trainer::rewrite {

/// Both dimensions are at least 1.
struct Shape {
  int64_t rows = 1;
  int64_t columns = 1;

  [[nodiscard]] int64_t cells() const { return rows * columns; }
};

using Shapes = std::vector<Shape>;

inline constexpr int64_t kTaps = 9;

/// [cells * kTaps]: the 3x3 cells around each, row by row. One outside the grid has the index `cells`.
[[nodiscard]] torch::Tensor neighbours_in(const Shapes& shapes, torch::Device device);

/// Halves each dimension, rounding up (`ceil_mode`), so that no cell is dropped and no grid becomes empty.
[[nodiscard]] Shapes halved(const Shapes& shapes);

/// The maximum of each 2x2 square: from grids of `shapes` to those of `halved(shapes)`.
[[nodiscard]] torch::Tensor max_pool(const torch::Tensor& cells, const Shapes& shapes);

/// Bilinear, with aligned corners: from grids of `halved(shapes)` to those of `shapes`.
[[nodiscard]] torch::Tensor upsample(const torch::Tensor& cells, const Shapes& shapes);

}  // namespace trainer::rewrite
