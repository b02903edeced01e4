#pragma once

#include "trainer/plugin.h"

// A batch's grids lie end to end, each row by row, as one tensor [cells, channels]. Nothing is padded, so whatever
// looks at other cells does so through indices, which are made on the host.
namespace trainer::rewrite {

/// Neither side is 0.
struct Shape {
  int64_t rows = 1;
  int64_t columns = 1;

  [[nodiscard]] int64_t cells() const { return rows * columns; }
};

using Shapes = std::vector<Shape>;

inline constexpr int64_t kTaps = 9;

/// [cells * kTaps]: the 3x3 cells around each, row by row. One outside the grid has the index `cells`.
[[nodiscard]] torch::Tensor neighbours_in(const Shapes& shapes, torch::Device device);

/// Sides round up, so that no cell is left out and no grid vanishes.
[[nodiscard]] Shapes halved(const Shapes& shapes);

/// The maximum of each 2x2 square: from grids of `shapes` to those of `halved(shapes)`.
[[nodiscard]] torch::Tensor max_pool(const torch::Tensor& cells, const Shapes& shapes);

/// Bilinear, with aligned corners: from grids of `halved(shapes)` to those of `shapes`.
[[nodiscard]] torch::Tensor upsample(const torch::Tensor& cells, const Shapes& shapes);

}  // namespace trainer::rewrite
