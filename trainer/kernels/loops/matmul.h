#pragma once

#include "trainer/kernels/loops/lanes.h"

// Matrix multiplications that are too small or too many for a call to the BLAS each.
namespace trainer::TRAINER_INSTRUCTIONS {

inline constexpr int64_t kPanel = 2 * kLanes;

inline int64_t round_up_to_panel(int64_t columns) { return (columns + kPanel - 1) / kPanel * kPanel; }

struct Matrix {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride = 1;

  [[nodiscard]] Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
};

/// The right-hand operand, packed in the order in which `multiply` reads it: [panels, rows, kPanel].
class PackedMatrix {
 public:
  /// `memory` holds `rows * round_up_to_panel(columns)` values.
  PackedMatrix(const Matrix& matrix, float* memory) : data_(memory), depth_(matrix.rows), columns_(matrix.columns) {
    for (int64_t first = 0; first < columns_; first += kPanel) {
      const int64_t count = smaller(kPanel, columns_ - first);
      for (int64_t row = 0; row < depth_; ++row, memory += kPanel) {
        const float* source = matrix.data + (row * matrix.row_stride) + (first * matrix.column_stride);
        if (count == kPanel && matrix.column_stride == 1) {
          std::memcpy(memory, source, kPanel * sizeof(float));
          continue;
        }
        std::memset(memory, 0, kPanel * sizeof(float));
        for (int64_t column = 0; column < count; ++column) memory[column] = source[column * matrix.column_stride];
      }
    }
  }

  /// Writes `left` times this. A row's result does not depend on the other rows.
  void multiply(const Matrix& left, OutputRows result) const {
    for (int64_t column = 0; column < columns_; column += kPanel) {
      int64_t row = 0;
      for (; row + 6 <= left.rows; row += 6) multiply_tile<6>(left, row, column, result);
      if (row + 4 <= left.rows) multiply_tile<4>(left, (row += 4) - 4, column, result);
      if (row + 2 <= left.rows) multiply_tile<2>(left, (row += 2) - 2, column, result);
      if (row < left.rows) multiply_tile<1>(left, row, column, result);
    }
  }

 private:
  /// A tile of six rows needs 12 accumulators, the most that fit beside the operands in AVX2's 16 registers.
  template <int kRows>
  void multiply_tile(const Matrix& left, int64_t row, int64_t column, OutputRows result) const {
    Floats sums[kRows][2] = {};  // NOLINT(modernize-avoid-c-arrays): no library code here; see loops.h.
    const float* panel = data_ + (column * depth_);
    const float* values = left.data + (row * left.row_stride);
    for (int64_t k = 0; k < depth_; ++k, panel += kPanel, values += left.column_stride) {
      const Floats low = Lanes{0, kLanes}.load(panel);
      const Floats high = Lanes{kLanes, kLanes}.load(panel);
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        sums[i][0] += values[i * left.row_stride] * low;
        sums[i][1] += values[i * left.row_stride] * high;
      }
    }
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) store_row(result[row + i], column, sums[i][0], sums[i][1]);
  }

  [[gnu::always_inline]] void store_row(float* row, int64_t column, Floats low, Floats high) const {
    if (column + kPanel <= columns_) {
      Lanes{column, kLanes}.store(row, low);
      Lanes{column + kLanes, kLanes}.store(row, high);
      return;
    }
    Lanes{column, smaller(kLanes, columns_ - column)}.store(row, low);
    if (column + kLanes < columns_) Lanes{column + kLanes, columns_ - column - kLanes}.store(row, high);
  }

  const float* data_;
  int64_t depth_;
  int64_t columns_;
};

}  // namespace trainer::TRAINER_INSTRUCTIONS
