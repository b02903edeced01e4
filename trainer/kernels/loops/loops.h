#pragma once

#include <cstdint>

// The inner loops of the CPU kernels: one thread, raw memory, and no libtorch. This folder is compiled once for each
// instruction set, so it must use no library code that the linker would share between them, such as a container's.
namespace trainer {

template <class Value>
struct RowsOf {
  Value* data = nullptr;
  int64_t stride = 0;

  [[gnu::always_inline]] Value* operator[](int64_t row) const { return data + (row * stride); }
};
using InputRows = RowsOf<const float>;
using OutputRows = RowsOf<float>;

/// The half-open range [begin, end).
struct Interval {
  int64_t begin = 0;
  int64_t end = 0;
};

/// A dropout mask that hashes each value's index, so it needs no memory and is independent of threads and SIMD width.
struct DropMask {
  uint64_t key = 0;
  uint32_t threshold = 0;  ///< A value whose hash is below this is dropped.
  float scale = 1;         ///< Multiplies the values that are kept.
};

/// norm(dropout(input + bias) + residual), over rows of `width` values.
struct NormProblem {
  int64_t width = 0;
  DropMask mask;
  const float* gain = nullptr;
  float* standardized = nullptr;  ///< The rows with mean 0 and variance 1. The forward pass writes these two.
  float* inverse_deviations = nullptr;
};

/// A view of floats with any strides.
struct MatrixView {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride = 1;

  [[nodiscard, gnu::always_inline]] MatrixView transposed() const {
    return {data, columns, rows, column_stride, row_stride};
  }
  [[nodiscard, gnu::always_inline]] MatrixView part(Interval of_rows, Interval of_columns) const {
    return {data + (of_rows.begin * row_stride) + (of_columns.begin * column_stride), of_rows.end - of_rows.begin,
            of_columns.end - of_columns.begin, row_stride, column_stride};
  }
};

/// `multiply` packs this many rows of its right operand at a time. With `product_columns`, they fit in the L2 cache.
inline constexpr int64_t kProductDepth = 384;
/// Attention takes this many queries at a time.
inline constexpr int64_t kQueryBlock = 96;

/// One head of one sequence.
struct HeadProblem {
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t width = 0;
  InputRows query;
  InputRows key;
  InputRows value;
  DropMask mask;
  int64_t mask_start = 0;   ///< The index in `mask` of the first query's first key.
  int64_t mask_stride = 0;  ///< From one query to the next.
  float* scratch = nullptr;
  float scale = 1;          ///< Multiplies the dot products of queries and keys.
  int64_t window = -1;      ///< The keys attended to on each side of a query, or -1 for no limit.
  InputRows bias = {};      ///< [queries, keys], or null. It is added to the scaled dot products.
  OutputRows to_bias = {};  ///< Receives the gradient of `bias`, or is null.
};

/// One direction of an LSTM layer over some sequences. The rows are tokens.
struct LstmProblem {
  int64_t width = 0;
  int64_t sequences = 0;
  const int64_t* lengths = nullptr;  ///< Longest first.
  const int64_t* starts = nullptr;   ///< The token that each sequence reads first.
  int64_t direction = 1;             ///< 1 or -1: from one token to the next.
  const float* weight = nullptr;     ///< [4 * width, width]
  OutputRows gates;                  ///< After their activations. The forward pass writes these two.
  OutputRows cells;
  float* scratch = nullptr;
};

/// One step of any variant of Adam.
struct AdamStep {
  float gradient_scale = 1;
  float penalty = 0;       ///< L2 penalty: this multiple of the weight is added to its gradient.
  float shrink = 1;        ///< Decoupled weight decay: multiplies the weight before the update.
  float mean_share = 0;    ///< 1 - beta1
  float square_decay = 0;  ///< beta2
  float square_share = 0;  ///< 1 - beta2
  float root_scale = 1;    ///< 1 / sqrt(the second moment's bias correction)
  float epsilon = 0;
  float rate = 0;        ///< The learning rate, divided by the first moment's bias correction.
  float late_decay = 0;  ///< This much of the weight is subtracted after the update.
};

/// Scratch rows are padded to a multiple of this, which is enough for every instruction set.
inline constexpr int64_t kWidestPanel = 32;

/// Where a backward loop has `sums`, it adds the gradients of its per-column parameters there.
struct Loops {
  void (*drop)(const DropMask& mask, const float* input, float* output, Interval values);

  void (*norm)(const NormProblem& problem, const float* input, const float* bias, const float* residual,
               const float* shift, float epsilon, float* output, Interval rows);
  /// `sums` is [3, width]: for the bias, the gain and the shift.
  void (*norm_backward)(const NormProblem& problem, const float* gradient, float* to_input, float* to_residual,
                        float* sums, Interval rows);

  void (*gelu)(InputRows input, const float* bias, OutputRows output, Interval rows);
  void (*gelu_backward)(InputRows input, const float* bias, InputRows gradient, OutputRows to_input, float* sums,
                        Interval rows);

  void (*attend)(const HeadProblem& head, OutputRows output);
  void (*attend_backward)(const HeadProblem& head, InputRows gradient, OutputRows to_query, OutputRows to_key,
                          OutputRows to_value);

  /// `input` is each token's input projection: the part of the gates that does not depend on the state.
  void (*lstm)(const LstmProblem& problem, InputRows input, OutputRows states);
  void (*lstm_backward)(const LstmProblem& problem, InputRows gradient, OutputRows to_input);

  /// Each column's maximum over `rows`, which must not be empty, and the first row that has it.
  void (*column_maxima)(InputRows input, Interval rows, float* maxima, int32_t* places);

  double (*sum_of_squares)(const float* input, Interval values);
  void (*adam)(const AdamStep& step, const float* gradient, float* weight, float* mean, float* square, Interval values);

  /// The most columns that `right` may have in `pack` and `multiply`.
  int64_t product_columns;
  /// Copies `right` into `right.rows * product_columns` values, in the order in which `multiply` reads it.
  void (*pack)(const MatrixView& right, float* packed);
  /// `left` times `right`, plus a `bias` for each column or null. If `packed` is not null, it holds the values of
  /// `right`. The scratch holds `kProductDepth * (product_columns + kWidestPanel)` values.
  void (*multiply)(const MatrixView& left, const MatrixView& right, const float* packed, const float* bias,
                   OutputRows result, float* scratch);

  /// gelu(left half) * right half, of rows that are twice as wide as the output's.
  void (*gated_gelu)(InputRows input, OutputRows output, Interval rows);
  void (*gated_gelu_backward)(InputRows input, InputRows gradient, OutputRows to_input, Interval rows);
  /// Rotates the first `heads` heads of each row by its `angles`, which has their cosines and then their sines, in the
  /// `direction` 1 or -1. The rest of the row is copied.
  void (*rotate)(InputRows input, InputRows angles, int64_t heads, float direction, OutputRows output, Interval rows);
};

namespace portable {
const Loops& loops();
}
namespace avx2 {
const Loops& loops();
}
namespace avx512 {
const Loops& loops();
}

}  // namespace trainer
