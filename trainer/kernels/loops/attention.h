#pragma once

#include "trainer/kernels/loops/products.h"

namespace trainer::TRAINER_INSTRUCTIONS {

/// Attention within one head of one sequence. The backward pass computes the weights again, so none are stored.
class Head {
 public:
  /// With n keys and both sizes in whole panels, the scratch holds `n * (2 * n + width)` values.
  explicit Head(const HeadProblem& head)
      : head_(head),
        scale_(1 / __builtin_sqrtf(static_cast<float>(head.width))),
        query_{head.query.data, head.queries, head.width, head.query.stride},
        key_{head.key.data, head.keys, head.width, head.key.stride},
        value_{head.value.data, head.keys, head.width, head.value.stride},
        weights_{head.scratch, whole_panels(head.keys)},
        changes_{weights_[head.queries], weights_.stride},
        factor_(changes_[head.queries]) {
    Factor(key_.transposed(), factor_).multiply(query_, weights_);
    for (int64_t query = 0; query < head.queries; ++query) softmax(weights_[query]);
  }

  void forward(OutputRows output) const {
    for (int64_t query = 0; query < head_.queries && head_.mask.threshold > 0; ++query) {
      for_keys([&](Lanes at) { at.store(weights_[query], at.load(weights_[query]) * mask(query, at)); });
    }
    Factor(value_, factor_).multiply(by_query(weights_), output);
  }

  void backward(InputRows gradient, OutputRows to_query, OutputRows to_key, OutputRows to_value) const {
    const Matrix incoming{gradient.data, head_.queries, head_.width, gradient.stride};
    Factor(value_.transposed(), factor_).multiply(incoming, changes_);
    for (int64_t query = 0; query < head_.queries; ++query) softmax_backward(query);
    Factor(incoming, factor_).multiply(by_query(weights_).transposed(), to_value);
    Factor(key_, factor_).multiply(by_query(changes_), to_query);
    Factor(query_, factor_).multiply(by_query(changes_).transposed(), to_key);
  }

 private:
  /// The rows are padded, so every vector is whole.
  template <class Visitor>
  void for_keys(const Visitor& visit) const {
    for (int64_t first = 0; first < head_.keys; first += kLanes) visit(Lanes{first, kLanes});
  }

  [[nodiscard]] Matrix by_query(OutputRows rows) const { return {rows.data, head_.queries, head_.keys, rows.stride}; }

  [[nodiscard]] Floats mask(int64_t query, Lanes at) const {
    return kept(head_.mask, head_.mask_start + (query * head_.mask_stride) + at.first);
  }

  void softmax(float* row) const {
    for (int64_t key = head_.keys; key < weights_.stride; ++key) row[key] = -__builtin_inff();
    Floats peaks = all(row[0]);
    for_keys([&](Lanes at) { peaks = at.load(row) > peaks ? at.load(row) : peaks; });
    const float peak = largest(peaks);
    Floats sums{};
    for_keys([&](Lanes at) {
      at.store(row, Exponential((at.load(row) - peak) * scale_).value());
      sums += at.load(row);
    });
    const float share = 1 / total(sums);
    for_keys([&](Lanes at) { at.store(row, at.load(row) * share); });
  }

  /// Turns the gradient of a query's dropped weights into that of its scores, and drops the weights.
  void softmax_backward(int64_t query) const {
    float* weights = weights_[query];
    float* changes = changes_[query];
    for (int64_t key = head_.keys; key < changes_.stride; ++key) changes[key] = 0;
    Floats sums{};
    for_keys([&](Lanes at) {
      at.store(changes, at.load(changes) * mask(query, at));
      sums += at.load(changes) * at.load(weights);
    });
    const float expected = total(sums);
    for_keys([&](Lanes at) {
      at.store(changes, (at.load(changes) - expected) * at.load(weights) * scale_);
      at.store(weights, at.load(weights) * mask(query, at));
    });
  }

  const HeadProblem& head_;
  float scale_;
  Matrix query_;
  Matrix key_;
  Matrix value_;
  OutputRows weights_;  ///< [queries, keys]
  OutputRows changes_;
  float* factor_;
};

inline void attend(const HeadProblem& head, OutputRows output) { Head(head).forward(output); }

inline void attend_backward(const HeadProblem& head, InputRows gradient, OutputRows to_query, OutputRows to_key,
                            OutputRows to_value) {
  Head(head).backward(gradient, to_query, to_key, to_value);
}

}  // namespace trainer::TRAINER_INSTRUCTIONS
