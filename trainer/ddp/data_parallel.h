#pragma once

#include <torch/csrc/autograd/function.h>

#include <memory>
#include <mutex>
#include <vector>

#include "trainer/ddp/non_finite_check.h"
#include "trainer/ddp/replica_check.h"
#include "trainer/ddp/usage_check.h"
#include "trainer/engine/gradient_engine.h"

namespace trainer {

/// Implements the Python package's `DistributedDataParallel`: the gradient engine and the checks, inside a user's loop
/// that reports only forward passes and optimizer updates. A step is a backward pass that reduces the gradients.
///
/// A backward pass is a step if it goes through the outputs of a synchronizing forward pass, or is the first to reach
/// the model after one. The wrapper runs no collective in a forward pass.
class DataParallel : public std::enable_shared_from_this<DataParallel> {
 public:
  /// How the wrapper is called.
  struct Call {
    bool synchronize = true;  ///< False under `no_sync`.
    bool synchronize_buffers = true;
  };

  DataParallel(ModelView model, std::shared_ptr<Coordinator> coordinator, DataParallelOptions options,
               ScriptHooks script);
  DataParallel(const DataParallel&) = delete;
  DataParallel& operator=(const DataParallel&) = delete;
  ~DataParallel();

  void begin_forward(const std::vector<torch::Tensor>& inputs, bool is_training);
  /// Must also be called if the forward pass throws, with no outputs.
  void end_forward(const std::vector<torch::Tensor>& outputs, const Call& call);
  /// The next backward pass is a step, even if it runs inside the forward pass.
  void expect_backward() { expectation_ = Expectation::step; }
  /// Called after an optimizer has updated `tensors`, which may belong to any model.
  void note_update(const std::vector<torch::Tensor>& tensors);
  /// Records that another wrapper shares parameters with this one, so unexpected gradients do not indicate a bypass.
  void share_parameters() { shares_parameters_ = true; }
  void set_communication_hook(ReducerOptions::HookFactory make_hook);

  // PyTorch's `Join`, for ranks with uneven numbers of batches.

  /// Whether the mean is over all ranks, or over those that have not joined.
  void set_divides_by_all_ranks(bool divides) { divides_by_all_ranks_ = divides; }
  void shadow_reduction();
  /// A collective. Broadcasts the model from the highest rank that passes `was_last`, and returns that rank.
  int finish_join(bool was_last);

  /// Reports the findings that were still waiting for more steps, without a collective. Throws them under `strict`.
  void check();
  /// Like `check`, when the wrapper is destroyed or the process exits. `failure` is the text of an uncaught exception.
  /// Prints the errors that `strict` would throw, and returns whether there were any.
  bool close(const std::optional<std::string>& failure);
  [[nodiscard]] std::vector<Diagnostic> findings() const { return log_.findings(); }
  [[nodiscard]] int64_t steps() const { return steps_; }

 private:
  enum class Expectation { nothing, accumulation, step };
  /// An output's autograd node. The pointer expires when the node is destroyed.
  using OutputNode = std::weak_ptr<const torch::autograd::Node* const>;

  [[nodiscard]] const ModelView& model() const { return engine_.model(); }
  [[nodiscard]] Coordinator::Waiting waiting();
  /// Runs `action`, and raises errors and pending findings as a Python exception. Autograd would keep only their text.
  void guarded(const std::function<void()>& action);
  void watch_output(const torch::Tensor& output, bool synchronize);
  void begin_backward(bool is_through_output);
  [[nodiscard]] bool passes_synchronizing_output();
  void end_backward(bool is_step, bool is_bypass);
  void finish_step();
  void reduce_as_joined(const std::vector<int>& active);
  void report_probe();

  std::shared_ptr<Coordinator> coordinator_;
  DataParallelOptions options_;
  ScriptHooks script_;
  UsagePolicy policy_;
  int member_;
  Group group_;
  FindingLog log_;
  GradientEngine engine_;
  LiveProbe probe_;
  UsageCheck usage_;
  ReplicaCheck replicas_;
  NonFiniteCheck non_finite_;

  std::recursive_mutex starting_;  ///< A model on several devices has gradients from several threads.
  std::vector<OutputNode> synchronizing_outputs_;
  Expectation expectation_ = Expectation::nothing;
  std::vector<int> active_;  ///< During a step: the ranks that have not joined.
  int64_t steps_ = 0;
  int open_forwards_ = 0;
  bool runs_backward_itself_ = false;
  bool uses_float16_ = false;
  bool synchronizes_buffers_ = true;
  bool divides_by_all_ranks_ = true;
  bool shares_parameters_ = false;
  bool has_hook_ = false;
  bool has_joined_ = false;
  bool has_reported_buffers_ = false;
  bool has_thrown_ = false;
};

}  // namespace trainer
