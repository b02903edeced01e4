#include "cells.h"

namespace trainer::rewrite {
namespace {

/// One of a batch's grids, whose cells start at the index `first`.
struct GridView {
  Shape shape;
  int64_t first = 0;

  /// The index of the cell, with coordinates clamped to the last row and column.
  [[nodiscard]] int64_t at(int64_t row, int64_t column) const {
    return first + (std::min(row, shape.rows - 1) * shape.columns) + std::min(column, shape.columns - 1);
  }

  [[nodiscard]] bool has(int64_t row, int64_t column) const {
    return row >= 0 && row < shape.rows && column >= 0 && column < shape.columns;
  }
};

/// Calls `visit(source, shape, row, column)` for each cell of the grids `shapes`. `source` is its grid in `sources`.
template <class Visitor>
void for_each_cell(const Shapes& shapes, const Shapes& sources, const Visitor& visit) {
  int64_t first = 0;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const GridView source{sources[i], first};
    for (int64_t row = 0; row < shapes[i].rows; ++row) {
      for (int64_t column = 0; column < shapes[i].columns; ++column) visit(source, shapes[i], row, column);
    }
    first += sources[i].cells();
  }
}

/// Maps one of `count` output positions to `source_count` inputs, with aligned corners: the index `before` plus the
/// fraction `past`.
struct SourceCoordinate {
  int64_t before;
  float past;

  SourceCoordinate(int64_t point, int64_t count, int64_t source_count) {
    const int64_t steps = std::max<int64_t>(count - 1, 1);
    before = point * (source_count - 1) / steps;
    past = static_cast<float>(point * (source_count - 1) % steps) / static_cast<float>(steps);
  }
};

/// [count, 4, channels], from four indices for each.
torch::Tensor gather_squares(const torch::Tensor& cells, const std::vector<int64_t>& corners) {
  return cells.index_select(0, index_tensor(corners, cells.device())).unflatten(0, {-1, 4});
}

void add_square(const GridView& grid, int64_t row, int64_t column, std::vector<int64_t>& corners) {
  corners.insert(corners.end(), {grid.at(row, column), grid.at(row, column + 1), grid.at(row + 1, column),
                                 grid.at(row + 1, column + 1)});
}

}  // namespace

torch::Tensor neighbours_in(const Shapes& shapes, torch::Device device) {
  int64_t outside = 0;
  for (const Shape& shape : shapes) outside += shape.cells();
  std::vector<int64_t> indices;
  indices.reserve(static_cast<size_t>(outside * kTaps));
  for_each_cell(shapes, shapes, [&](const GridView& grid, const Shape& /*shape*/, int64_t row, int64_t column) {
    for (int64_t i = row - 1; i <= row + 1; ++i) {
      for (int64_t j = column - 1; j <= column + 1; ++j) indices.push_back(grid.has(i, j) ? grid.at(i, j) : outside);
    }
  });
  return index_tensor(indices, device);
}

Shapes halved(const Shapes& shapes) {
  Shapes halves = shapes;
  for (Shape& shape : halves) shape = {(shape.rows + 1) / 2, (shape.columns + 1) / 2};
  return halves;
}

torch::Tensor max_pool(const torch::Tensor& cells, const Shapes& shapes) {
  std::vector<int64_t> corners;
  for_each_cell(halved(shapes), shapes,
                [&](const GridView& source, const Shape& /*shape*/, int64_t row, int64_t column) {
                  add_square(source, 2 * row, 2 * column, corners);
                });
  return gather_squares(cells, corners).amax(1);
}

torch::Tensor upsample(const torch::Tensor& cells, const Shapes& shapes) {
  std::vector<int64_t> corners;
  std::vector<float> weights;
  for_each_cell(shapes, halved(shapes), [&](const GridView& source, const Shape& shape, int64_t row, int64_t column) {
    const SourceCoordinate down(row, shape.rows, source.shape.rows);
    const SourceCoordinate right(column, shape.columns, source.shape.columns);
    add_square(source, down.before, right.before, corners);
    weights.insert(weights.end(), {(1 - down.past) * (1 - right.past), (1 - down.past) * right.past,
                                   down.past * (1 - right.past), down.past * right.past});
  });
  const torch::Tensor shares = send_to(cells.device(), torch::tensor(weights, cells.scalar_type()));
  return (gather_squares(cells, corners) * shares.view({-1, 4, 1})).sum(1);
}

}  // namespace trainer::rewrite
