#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "trainer/distributed/group.h"
#include "trainer/distributed/reducer_options.h"

namespace trainer {

/// Averages gradients over the ranks during a backward pass, with PyTorch's `c10d::Reducer`. The caller says when a
/// gradient is ready, in place of the Reducer's own hooks. So it does not matter which parameters a loss uses, and
/// "expected to have finished reduction" cannot occur.
class GradientReducer {
 public:
  using Predicate = std::function<bool(const torch::Tensor&)>;

  /// The order of `parameters` decides the buckets, and so the order of summation. The gradients of the parameters that
  /// `is_sparse` selects stay sparse.
  GradientReducer(Group& group, std::vector<torch::Tensor> parameters, ReducerOptions options, Predicate is_sparse);
  GradientReducer(const GradientReducer&) = delete;
  GradientReducer& operator=(const GradientReducer&) = delete;
  ~GradientReducer();

  // These three run inside a backward pass, on every rank.

  void begin();
  /// Starts a bucket's all-reduce once all of its parameters are ready. Ignores a tensor that is in no bucket.
  void mark_ready(const torch::Tensor& parameter);
  /// Call this from a final callback of autograd. When `then` runs, in a later callback, each gradient is the mean of
  /// the ranks' accumulated gradients, or zeros if no rank had one.
  void finish(std::function<void()> then);

  /// Between passes: averages the gradients that `parameters` have now, and reduces them from now on.
  void add(const std::vector<torch::Tensor>& parameters);

 private:
  struct Buckets;

  [[nodiscard]] bool goes_into_bucket(const torch::Tensor& parameter) const;
  void build_buckets();
  void mark_index_ready(size_t index);
  void pass_on_ready();
  void leave_queue();
  void average(const torch::Tensor& parameter) const;

  Group& group_;
  std::vector<torch::Tensor> parameters_;
  ReducerOptions options_;
  Predicate is_sparse_;
  std::atomic<bool> is_queued_ = false;
  std::unique_ptr<Buckets> buckets_;  ///< Null if nothing goes through the Reducer.
};

}  // namespace trainer
