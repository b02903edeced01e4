#pragma once

#include "trainer/diagnosis/saved_values.h"
#include "trainer/diagnosis/state_writes.h"
#include "trainer/distributed/group.h"

namespace trainer {

/// The tensors that forward passes may write to: all buffers, and the parameters that the probe saw being written. Each
/// rank has its own batches, so these tensors are synchronized after each step.
class ForwardState {
 public:
  /// `model` and `group` must outlive this.
  ForwardState(const ModelView& model, BufferPolicy policy, Group& group)
      : model_(model), policy_(policy), group_(group) {}

  void take_probe(StateWrites writes) { writes_ = std::move(writes); }
  /// Whether every forward pass writes to the tensor. A tensor that grows but is not rewritten is a cache.
  [[nodiscard]] bool is_rewritten(const std::string& name) const;

  /// A snapshot for undoing a step's forward passes. It leaves out the parameters that the optimizer updates, which may
  /// be large.
  [[nodiscard]] SavedValues save_untrained() const;
  [[nodiscard]] SavedValues save_parameters() const;

  /// Whether this rank's buffers have changed their names or shapes since the ranks last agreed on them.
  [[nodiscard]] bool has_new_shapes() const;
  /// A collective. `new_shapes` is whether `has_new_shapes` is true on any rank. A rank that `had_batches` counts in an
  /// average, and what is not averaged comes from rank `source`.
  void synchronize(bool new_shapes, bool had_batches, int source = 0);

 private:
  [[nodiscard]] NamedTensors parameters() const;
  void average(const std::vector<torch::Tensor>& tensors, bool had_batches) const;

  const ModelView& model_;
  BufferPolicy policy_;
  Group& group_;
  StateWrites writes_;
  Json shapes_ = Json::object();
};

}  // namespace trainer
