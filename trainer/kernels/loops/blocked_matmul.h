#pragma once

#include "trainer/kernels/loops/matmul.h"

// The matrix multiplications of a linear layer, one block of the right operand at a time.
namespace trainer::TRAINER_INSTRUCTIONS {

/// AVX-512 has twice the registers, and processors with it have twice the L2 cache.
using WidePanels = Panels<kLanes == 16 ? 4 : 2>;
inline constexpr int64_t kProductColumns = kLanes == 16 ? 192 : 96;

/// Splits the inner dimension, of size `rows`, into nearly equal blocks of at most `kProductDepth`, and visits each.
template <class Visitor>
void for_depth_blocks(int64_t rows, const Visitor& visit) {
  const int64_t parts = (rows + kProductDepth - 1) / kProductDepth;
  for (int64_t part = 0; part < parts; ++part) visit(Interval{part * rows / parts, (part + 1) * rows / parts});
}

/// Multiplies a transposed `left` in strips that are copied first, since each of its values is in another cache line.
inline void multiply_strips(const Matrix& left, const WidePanels& right, OutputRows result, InputRows added,
                            float* strip) {
  constexpr int64_t kStrip = int64_t{4} * kTileRows;
  for (int64_t row = 0; row < left.rows; row += kStrip) {
    const int64_t count = smaller(kStrip, left.rows - row);
    for (int64_t k = 0; k < left.columns; ++k) {
      const float* source = left.data + row + (k * left.column_stride);
      count == kStrip ? std::memcpy(strip + (k * kStrip), source, kStrip * sizeof(float))
                      : std::memcpy(strip + (k * kStrip), source, static_cast<size_t>(count) * sizeof(float));
    }
    right.multiply({strip, count, left.columns, 1, kStrip}, {result[row], result.stride},
                   added.data == nullptr ? added : InputRows{added[row], added.stride});
  }
}

inline void pack(const Matrix& right, float* packed) {
  for_depth_blocks(right.rows, [&](Interval depth) {
    const WidePanels panels(right.part(depth, {0, right.columns}), packed + (depth.begin * kProductColumns));
  });
}

inline void multiply(const Matrix& left, const Matrix& right, const float* packed, const float* bias, OutputRows result,
                     float* scratch) {
  for_depth_blocks(right.rows, [&](Interval depth) {
    const Matrix left_block = left.part({0, left.rows}, depth);
    const WidePanels panels =
        packed == nullptr ? WidePanels(right.part(depth, {0, right.columns}), scratch)
                          : WidePanels(packed + (depth.begin * kProductColumns), left_block.columns, right.columns);
    const InputRows added = depth.begin == 0 ? InputRows{bias, 0} : InputRows{result.data, result.stride};
    if (left_block.column_stride != 1 && left_block.row_stride == 1) {
      multiply_strips(left_block, panels, result, added, scratch + (kProductDepth * kProductColumns));
    } else {
      panels.multiply(left_block, result, added);
    }
  });
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
