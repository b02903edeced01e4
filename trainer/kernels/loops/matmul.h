#pragma once

#include "trainer/kernels/loops/lanes.h"

// Matrix multiplications whose right operand fits in the cache.
namespace trainer::TRAINER_INSTRUCTIONS {

// NOLINTBEGIN(modernize-avoid-c-arrays): no library code here; see loops.h.

inline constexpr int64_t kPanel = 2 * kLanes;
/// Six rows of such a panel need 12 accumulators, the most that fit beside the operands in AVX2's 16 registers.
inline constexpr int kTileRows = 6;

inline int64_t round_up_to_panel(int64_t columns) { return (columns + kPanel - 1) / kPanel * kPanel; }

using Matrix = MatrixView;

/// Copies a block of 4 by 4 values, transposed.
[[gnu::always_inline]] inline void transpose_block(InputRows source, OutputRows target) {
  using Four [[gnu::vector_size(16)]] = float;
  Four rows[4];
  for (int i = 0; i < 4; ++i) std::memcpy(&rows[i], source[i], sizeof(Four));
  const Four a = __builtin_shufflevector(rows[0], rows[1], 0, 4, 1, 5);
  const Four b = __builtin_shufflevector(rows[0], rows[1], 2, 6, 3, 7);
  const Four c = __builtin_shufflevector(rows[2], rows[3], 0, 4, 1, 5);
  const Four d = __builtin_shufflevector(rows[2], rows[3], 2, 6, 3, 7);
  const Four columns[4] = {__builtin_shufflevector(a, c, 0, 1, 4, 5), __builtin_shufflevector(a, c, 2, 3, 6, 7),
                           __builtin_shufflevector(b, d, 0, 1, 4, 5), __builtin_shufflevector(b, d, 2, 3, 6, 7)};
  for (int i = 0; i < 4; ++i) std::memcpy(target[i], &columns[i], sizeof(Four));
}

/// The right-hand operand, packed in the order in which `multiply` reads it: [panels, rows, kVectors * kLanes].
template <int kVectors>
class Panels {
 public:
  static constexpr int64_t kWidth = kVectors * kLanes;

  /// Wraps values that are already packed.
  Panels(const float* data, int64_t rows, int64_t columns) : data_(data), depth_(rows), columns_(columns) {}

  /// Packs `matrix` into `memory`, which needs room for its columns rounded up to full panels.
  Panels(const Matrix& matrix, float* memory) : Panels(memory, matrix.rows, matrix.columns) {
    const int64_t full = matrix.column_stride == 1 ? columns_ / kWidth * kWidth : 0;
    for (int64_t row = 0; row < depth_; ++row) {
      for (int64_t first = 0; first < full; first += kWidth) {
        std::memcpy(memory + (first * depth_) + (row * kWidth), matrix.data + (row * matrix.row_stride) + first,
                    kWidth * sizeof(float));
      }
    }
    for (int64_t first = full; first < columns_; first += kWidth) {
      pack_panel(matrix.part({0, depth_}, {first, smaller(first + kWidth, columns_)}), memory + (first * depth_));
    }
  }

  /// Writes `left` times this, plus `added` unless that is null. `added` may alias `result`, or have a stride of 0
  /// to broadcast. A row's result does not depend on the other rows.
  void multiply(const Matrix& left, OutputRows result, InputRows added = {}) const {
    int64_t row = 0;
    for (; row + kTileRows <= left.rows; row += kTileRows) multiply_rows<kTileRows>(left, row, result, added);
    if (row + 4 <= left.rows) multiply_rows<4>(left, (row += 4) - 4, result, added);
    if (row + 2 <= left.rows) multiply_rows<2>(left, (row += 2) - 2, result, added);
    if (row < left.rows) multiply_rows<1>(left, row, result, added);
  }

 private:
  static void pack_panel(const Matrix& matrix, float* panel) {
    const bool has_blocks = matrix.row_stride == 1 && matrix.columns == kWidth;
    int64_t row = 0;
    for (; has_blocks && row + 4 <= matrix.rows; row += 4) {
      for (int64_t column = 0; column < kWidth; column += 4) {
        transpose_block({matrix.data + row + (column * matrix.column_stride), matrix.column_stride},
                        {panel + (row * kWidth) + column, kWidth});
      }
    }
    for (; row < matrix.rows; ++row) {
      float* target = panel + (row * kWidth);
      std::memset(target, 0, kWidth * sizeof(float));
      for (int64_t column = 0; column < matrix.columns; ++column) {
        target[column] = matrix.data[(row * matrix.row_stride) + (column * matrix.column_stride)];
      }
    }
  }

  template <int kRows>
  void multiply_rows(const Matrix& left, int64_t row, OutputRows result, InputRows added) const {
    for (int64_t column = 0; column < columns_; column += kWidth) {
      multiply_tile<kRows>(left, row, column, result, added);
    }
  }

  /// It is not inlined, and has a pointer for every three rows, so that its loop keeps all addresses in registers.
  template <int kRows>
  [[gnu::noinline]] void multiply_tile(const Matrix& left, int64_t row, int64_t column, OutputRows result,
                                       InputRows added) const {
    Floats sums[kRows][kVectors] = {};
    const int64_t stride = left.row_stride;
    const int64_t step = left.column_stride;
    const float* upper = left.data + (row * stride);
    const float* lower = upper + (kRows > 3 ? 3 * stride : 0);
    for (int i = 0; i < kRows; ++i) {
      for (int64_t lane = 0; lane < kWidth; lane += 16) __builtin_prefetch(result[row + i] + column + lane, 1);
    }
    const float* end = data_ + ((column + kWidth) * depth_);
#pragma GCC unroll 2
    for (const float* panel = data_ + (column * depth_); panel != end; panel += kWidth, upper += step, lower += step) {
      asm("" : "+r"(upper), "+r"(lower));  // Otherwise the compiler derives an index for each row, and spills them.
      Floats right[kVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) right[j] = Lanes{j * kLanes, kLanes}.load(panel);
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const float value = (i < 3 ? upper : lower)[(i % 3) * stride];
#pragma GCC unroll 4
        for (int j = 0; j < kVectors; ++j) sums[i][j] += value * right[j];
      }
    }
    // A constant width lets the common case use full-vector stores.
    column + kWidth <= columns_ ? store_tile(sums, row, {column, kWidth}, result, added)
                                : store_tile(sums, row, {column, columns_ - column}, result, added);
  }

  template <int kRows>
  [[gnu::always_inline]] static void store_tile(const Floats (&sums)[kRows][kVectors], int64_t row, Lanes columns,
                                                OutputRows result, InputRows added) {
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        const Lanes at{columns.first + (j * kLanes), smaller(kLanes, columns.count - (j * kLanes))};
        if (at.count <= 0) continue;
        at.store(result[row + i], added.data == nullptr ? sums[i][j] : sums[i][j] + at.load(added[row + i]));
      }
    }
  }

  const float* data_;
  int64_t depth_;
  int64_t columns_;
};

using PackedMatrix = Panels<2>;

// NOLINTEND(modernize-avoid-c-arrays)

}  // namespace trainer::TRAINER_INSTRUCTIONS
