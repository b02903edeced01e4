#pragma once

#include "trainer/kernels/loops/matmul.h"

namespace trainer::TRAINER_INSTRUCTIONS {

/// Attention within one head of one sequence. The backward pass recomputes the attention weights, so none are stored.
class Head {
 public:
  /// For n keys, the scratch holds `n * (2 * n + width)` values, with n and `width` rounded up to full panels.
  explicit Head(const HeadProblem& head)
      : head_(head),
        scale_(1 / __builtin_sqrtf(static_cast<float>(head.width))),
        query_{head.query.data, head.queries, head.width, head.query.stride},
        key_{head.key.data, head.keys, head.width, head.key.stride},
        value_{head.value.data, head.keys, head.width, head.value.stride},
        weights_{head.scratch, round_up_to_panel(head.keys)},
        grad_scores_{weights_[head.queries], weights_.stride},
        packed_(grad_scores_[head.queries]) {
    PackedMatrix(key_.transposed(), packed_).multiply(query_, weights_);
    for (int64_t query = 0; query < head.queries; ++query) softmax(weights_[query]);
  }

  void forward(OutputRows output) const {
    for (int64_t query = 0; query < head_.queries && head_.mask.threshold > 0; ++query) {
      for_keys([&](Lanes at) { at.store(weights_[query], at.load(weights_[query]) * mask(query, at)); });
    }
    PackedMatrix(value_, packed_).multiply(by_query(weights_), output);
  }

  void backward(InputRows gradient, OutputRows grad_query, OutputRows grad_key, OutputRows grad_value) const {
    const Matrix grad_output{gradient.data, head_.queries, head_.width, gradient.stride};
    PackedMatrix(value_.transposed(), packed_).multiply(grad_output, grad_scores_);
    for (int64_t query = 0; query < head_.queries; ++query) softmax_backward(query);
    PackedMatrix(grad_output, packed_).multiply(by_query(weights_).transposed(), grad_value);
    PackedMatrix(key_, packed_).multiply(by_query(grad_scores_), grad_query);
    PackedMatrix(query_, packed_).multiply(by_query(grad_scores_).transposed(), grad_key);
  }

 private:
  /// The rows are padded, so every vector is full.
  template <class Visitor>
  void for_keys(const Visitor& visit) const {
    for (int64_t first = 0; first < head_.keys; first += kLanes) visit(Lanes{first, kLanes});
  }

  [[nodiscard]] Matrix by_query(OutputRows rows) const { return {rows.data, head_.queries, head_.keys, rows.stride}; }

  [[nodiscard]] Floats mask(int64_t query, Lanes at) const {
    return dropout_mask(head_.mask, head_.mask_start + (query * head_.mask_stride) + at.first);
  }

  void softmax(float* row) const {
    for (int64_t key = head_.keys; key < weights_.stride; ++key) row[key] = -__builtin_inff();
    Floats maxima = broadcast(row[0]);
    for_keys([&](Lanes at) { maxima = at.load(row) > maxima ? at.load(row) : maxima; });
    const float maximum = reduce_max(maxima);
    Floats sums{};
    for_keys([&](Lanes at) {
      at.store(row, Exponential((at.load(row) - maximum) * scale_).value());
      sums += at.load(row);
    });
    const float inverse_sum = 1 / reduce_sum(sums);
    for_keys([&](Lanes at) { at.store(row, at.load(row) * inverse_sum); });
  }

  /// Turns the gradient of a query's weights after dropout into that of its scores, and applies dropout to the weights.
  void softmax_backward(int64_t query) const {
    float* weights = weights_[query];
    float* grad_scores = grad_scores_[query];
    for (int64_t key = head_.keys; key < grad_scores_.stride; ++key) grad_scores[key] = 0;
    Floats sums{};
    for_keys([&](Lanes at) {
      at.store(grad_scores, at.load(grad_scores) * mask(query, at));
      sums += at.load(grad_scores) * at.load(weights);
    });
    const float expected = reduce_sum(sums);
    for_keys([&](Lanes at) {
      at.store(grad_scores, (at.load(grad_scores) - expected) * at.load(weights) * scale_);
      at.store(weights, at.load(weights) * mask(query, at));
    });
  }

  const HeadProblem& head_;
  float scale_;
  Matrix query_;
  Matrix key_;
  Matrix value_;
  OutputRows weights_;  ///< [queries, keys]
  OutputRows grad_scores_;
  float* packed_;
};

inline void attend(const HeadProblem& head, OutputRows output) { Head(head).forward(output); }

inline void attend_backward(const HeadProblem& head, InputRows gradient, OutputRows grad_query, OutputRows grad_key,
                            OutputRows grad_value) {
  Head(head).backward(gradient, grad_query, grad_key, grad_value);
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
