#pragma once

#include "trainer/kernels/loops/matmul.h"

namespace trainer::TRAINER_INSTRUCTIONS {

/// A block of queries of one head of one sequence, and the keys that they attend to. The backward pass recomputes the
/// attention weights, so none are stored.
class QueryBlock {
 public:
  /// For n keys, the scratch holds `n * (2 * kQueryBlock + width)` values, with n and `width` rounded up to full
  /// panels.
  QueryBlock(const HeadProblem& head, int64_t first)
      : head_(head),
        queries_{first, smaller(first + kQueryBlock, head.queries)},
        keys_(visible_keys(queries_)),
        query_(rows_of(head.query, queries_)),
        key_(rows_of(head.key, keys_)),
        value_(rows_of(head.value, keys_)),
        weights_{head.scratch, round_up_to_panel(key_.rows)},
        grad_scores_{weights_[query_.rows], weights_.stride},
        packed_(grad_scores_[query_.rows]) {
    PackedMatrix(key_.transposed(), packed_).multiply(query_, weights_);
    for (int64_t query = 0; query < query_.rows; ++query) softmax(query);
  }

  void forward(OutputRows output) const {
    for (int64_t query = 0; query < query_.rows && head_.mask.threshold > 0; ++query) {
      for_keys([&](Lanes at) { at.store(weights_[query], at.load(weights_[query]) * mask(query, at)); });
    }
    PackedMatrix(value_, packed_).multiply(by_query(weights_), {output[queries_.begin], output.stride});
  }

  /// Accumulates into the gradients of the keys and values, or overwrites them if this is the head's only block.
  void backward(InputRows gradient, OutputRows grad_query, OutputRows grad_key, OutputRows grad_value) const {
    const Matrix grad_output = rows_of(gradient, queries_);
    const auto collect = [&](const Matrix& right, OutputRows left, OutputRows all) {
      const OutputRows seen{all[keys_.begin], all.stride};
      const InputRows added = head_.queries > kQueryBlock ? InputRows{seen.data, seen.stride} : InputRows{};
      PackedMatrix(right, packed_).multiply(by_query(left).transposed(), seen, added);
    };
    PackedMatrix(value_.transposed(), packed_).multiply(grad_output, grad_scores_);
    for (int64_t query = 0; query < query_.rows; ++query) softmax_backward(query);
    collect(grad_output, weights_, grad_value);
    PackedMatrix(key_, packed_).multiply(by_query(grad_scores_), {grad_query[queries_.begin], grad_query.stride});
    collect(query_, grad_scores_, grad_key);
  }

 private:
  [[nodiscard]] Interval visible_keys(Interval queries) const {
    if (head_.window < 0) return {0, head_.keys};
    return {queries.begin - smaller(queries.begin, head_.window), smaller(queries.end + head_.window, head_.keys)};
  }

  [[nodiscard]] Matrix rows_of(InputRows all, Interval rows) const {
    return {all[rows.begin], rows.end - rows.begin, head_.width, all.stride};
  }

  /// The rows are padded, so every vector is full.
  template <class Visitor>
  void for_keys(const Visitor& visit) const {
    for (int64_t first = 0; first < key_.rows; first += kLanes) visit(Lanes{first, kLanes});
  }

  [[nodiscard]] Matrix by_query(OutputRows rows) const { return {rows.data, query_.rows, key_.rows, rows.stride}; }

  [[nodiscard]] Floats mask(int64_t query, Lanes at) const {
    const int64_t row = head_.mask_start + ((queries_.begin + query) * head_.mask_stride);
    return dropout_mask(head_.mask, row + keys_.begin + at.first);
  }

  void softmax(int64_t query) const {
    float* row = weights_[query];
    const int64_t position = queries_.begin + query;
    float scale = head_.scale;
    if (head_.bias.data != nullptr) {
      const float* bias = head_.bias[position] + keys_.begin;
      for_lanes({0, key_.rows}, [=](Lanes at) { at.store(row, (at.load(row) * scale) + at.load(bias)); });
      scale = 1;
    }
    const Interval seen = visible_keys({position, position + 1});
    Floats maxima = broadcast(-__builtin_inff());
    for_keys([&](Lanes at) {
      const Integers keys = lane_numbers() + static_cast<int32_t>(keys_.begin + at.first);
      const Integers is_visible = (keys >= static_cast<int32_t>(seen.begin)) & (keys < static_cast<int32_t>(seen.end));
      const Floats scores = is_visible ? at.load(row) : broadcast(-__builtin_inff());
      at.store(row, scores);
      maxima = scores > maxima ? scores : maxima;
    });
    const float maximum = reduce_max(maxima);
    Floats sums{};
    for_keys([&](Lanes at) {
      at.store(row, Exponential((at.load(row) - maximum) * scale).value());
      sums += at.load(row);
    });
    const float inverse_sum = 1 / reduce_sum(sums);
    for_keys([&](Lanes at) { at.store(row, at.load(row) * inverse_sum); });
  }

  /// Turns the gradient of a query's weights after dropout into that of its dot products, and applies dropout to the
  /// weights.
  void softmax_backward(int64_t query) const {
    float* weights = weights_[query];
    float* grad_scores = grad_scores_[query];
    Floats sums{};
    for_keys([&](Lanes at) {
      const Integers is_key = lane_numbers() < static_cast<int32_t>(key_.rows - at.first);
      at.store(grad_scores, is_key ? at.load(grad_scores) * mask(query, at) : Floats{});
      sums += at.load(grad_scores) * at.load(weights);
    });
    const float expected = reduce_sum(sums);
    if (head_.to_bias.data != nullptr) {
      float* grad_bias = head_.to_bias[queries_.begin + query] + keys_.begin;
      for_lanes({0, key_.rows},
                [=](Lanes at) { at.store(grad_bias, (at.load(grad_scores) - expected) * at.load(weights)); });
    }
    const float scale = head_.scale;
    for_keys([&](Lanes at) {
      at.store(grad_scores, (at.load(grad_scores) - expected) * at.load(weights) * scale);
      at.store(weights, at.load(weights) * mask(query, at));
    });
  }

  const HeadProblem& head_;
  Interval queries_;
  Interval keys_;
  Matrix query_;
  Matrix key_;
  Matrix value_;
  OutputRows weights_;  ///< [queries, keys]
  OutputRows grad_scores_;
  float* packed_;
};

inline void attend(const HeadProblem& head, OutputRows output) {
  for (int64_t first = 0; first < head.queries; first += kQueryBlock) QueryBlock(head, first).forward(output);
}

inline void attend_backward(const HeadProblem& head, InputRows gradient, OutputRows grad_query, OutputRows grad_key,
                            OutputRows grad_value) {
  for (int64_t key = 0; key < head.keys && head.queries > kQueryBlock; ++key) {
    std::memset(grad_key[key], 0, static_cast<size_t>(head.width) * sizeof(float));
    std::memset(grad_value[key], 0, static_cast<size_t>(head.width) * sizeof(float));
  }
  for (int64_t first = 0; first < head.queries; first += kQueryBlock) {
    QueryBlock(head, first).backward(gradient, grad_query, grad_key, grad_value);
  }
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
