#pragma once

#include <optional>
#include <vector>

#include "trainer/diagnosis/slow_ranks.h"
#include "trainer/diagnosis/unregistered.h"
#include "trainer/diagnosis/zero_gradients.h"
#include "trainer/engine/control_record.h"
#include "trainer/engine/forward_state.h"
#include "trainer/engine/gradient_hooks.h"
#include "trainer/engine/loss_scaler.h"
#include "trainer/engine/non_finite.h"
#include "trainer/engine/phase_reduction.h"

namespace trainer {

struct ProbeResult {
  Findings findings;
  Verdict verdict;  ///< Includes all of the probe's diagnostics.
};

/// A rank's inputs to `finish_step`.
struct StepEnd {
  bool wants_stop = false;
  bool wants_save = false;
  bool fell_back = false;  ///< For the record's `fallbacks`.
  /// Adds a penalty's gradient to each of the flagged parameters, and returns the penalties. It runs after the
  /// reduction, so it must give the same result on all ranks, and be set on all of them or on none.
  std::function<std::vector<torch::Tensor>(const std::vector<bool>&)> add_penalties = nullptr;
};

/// The gradients of a data-parallel step, on any number of ranks: accumulation, reduction, the control record, thawing
/// and the checks. It owns neither the batches, nor the call to `backward`, nor the process group.
///
///     engine.begin_step(step);
///     for each of the rank's batches:
///       engine.begin_batch();
///       loss = forward();
///       engine.prepare_for_backward({.loss = loss, .synchronize = is_last});
///       loss.backward();
///     const ControlRecord record = engine.finish_step();
///
/// The caller then multiplies the gradients by `record.gradient_scale`, updates the parameters, and clears the
/// gradients. All ranks make the same calls, except that each has its own number of batches, which may be none.
class GradientEngine {
 public:
  /// Checks that all ranks have the same model, and gives them rank 0's values. The model must be on its device.
  GradientEngine(ModelView model, Group& group, Reporter& reporter, EngineOptions options = {});
  GradientEngine(const GradientEngine&) = delete;
  GradientEngine& operator=(const GradientEngine&) = delete;

  [[nodiscard]] const ModelView& model() const { return model_; }
  [[nodiscard]] const ForwardState& forward_state() const { return forward_state_; }
  /// Whether a parameter is neither frozen nor pruned.
  [[nodiscard]] bool is_active(size_t parameter) const { return usage_.is_active(parameter); }
  /// The factor on the losses of the current or the next step. Nothing unless the options ask for scaling.
  [[nodiscard]] std::optional<double> loss_scale() const {
    return scaler_ ? std::optional(scaler_->scale()) : std::nullopt;
  }

  // The probe, for callers that can offer batches. Without it, every trainable parameter is reduced.

  /// Finds out which parameters get no gradient and why, what the forward pass writes to, and the model's mistakes.
  [[nodiscard]] ProbeResult probe(const ProbeData& data) const;
  /// Before step 1: reports the verdict, and freezes and prunes as it says. Throws if the verdict has an error.
  void apply(const ProbeResult& probed);
  /// For a model with data-dependent initialization: runs `first` only to initialize it, and discards its gradients and
  /// metrics. So each rank can start from the same batch, and a resumed run does not overwrite what it has restored.
  void prime(const ForwardPass& first);
  /// Between epochs: probes and judges the parameters that the model has unfrozen, if there are any.
  void probe_unfrozen(const std::function<ProbeData()>& data);

  // A step. With several phases, each has a `begin_step` and a `finish_step` of its own, under the same number.

  /// Steps count from 1. Without this call, the next step begins implicitly, but a replay then starts from the buffers
  /// that the first forward pass left.
  void begin_step(int64_t number, size_t phase = 0);
  /// Before a forward pass. With this call, the gradients of a backward pass inside it are multiplied by the batch's
  /// weight, as the loss is.
  void begin_batch();
  /// The next backward pass is that of `batch.loss * batch.weight`, times the `loss_scale` if there is one.
  void prepare_for_backward(MicroBatch batch);
  /// Calls `prepare_for_backward` and runs the pass. A failure is thrown as an `Error` with its cause. The model's own
  /// hooks and autograd functions see the gradients of the loss itself, without its weight.
  void backward(MicroBatch batch);
  /// Afterwards a parameter's gradient is the same on all ranks, and undefined if no batch gave it one or the step is
  /// skipped. A NaN that may not be skipped is thrown as an `Error`; an overflow of the scaled loss is always skipped.
  ControlRecord finish_step(const StepEnd& end = {});

  // For `EngineOptions::is_attached`. A step ends with its one synchronizing pass, and the next begins implicitly.

  /// As `GradientHooks::listen`.
  void watch_gradients(std::function<void()> on_gradient) { hooks_.listen(std::move(on_gradient)); }
  /// Makes the backward pass that calls this a batch of the step. The batch lasts until `finish_backward`.
  void enter_backward(MicroBatch batch);
  /// Returns which parameters got a gradient in that pass.
  std::vector<bool> finish_backward();
  [[nodiscard]] bool is_in_backward() const { return hooks_.is_running(); }
  /// If an exception has ended the last pass: drops its step, and returns true.
  bool recover();
  /// For a rank that has no batch: reduces its gradients as they are.
  void reduce_without_batch();
  /// Leaves the gradients as PyTorch's DDP does. Each is the mean over the ranks of all that has accumulated, finite or
  /// not, and stays undefined where no rank has one. Buffers come from rank `buffer_source`, if there is one.
  ControlRecord finish_reduction(std::vector<double> extras, std::optional<int> buffer_source);
  void set_communication_hook(ReducerOptions::HookFactory make_hook);
  /// Leaves each parameter out of the buckets until its first gradient.
  void freeze_all();

  /// Throws if a parameter that runs has had no gradient in the epoch, and warns about those whose gradients were all
  /// zero.
  void finish_epoch();
  /// Throws `replicas-differ` unless the parameters are equal on all ranks, and `unregistered-state` if there are new
  /// ones. Steps also check that regularly.
  void check_replicas(int64_t step) const;

  /// For a checkpoint, by the parameters' names.
  [[nodiscard]] Json state() const;
  void restore(const Json& state);

 private:
  /// A phase of a step, from `begin_step` to `finish_step`.
  struct Step {
    size_t phase;
    SavedValues buffers;
    ControlRecord record;
    std::vector<MicroBatch> batches = {};
    std::unique_ptr<GradientStash> earlier_gradients = nullptr;  ///< During a forward pass.
    std::vector<size_t> reached_in_forward = {};                 ///< In the last batch's forward pass.
    std::vector<torch::Tensor> late_gradients = {};              ///< By parameter; most are undefined.
    bool has_open_batch = false;  ///< The last batch's gradients are not in the record yet.
    bool reduced = false;
  };

  [[nodiscard]] Findings run_probe(const ProbeData& data) const;
  void synchronize_start();
  void check_registration() const;
  void report(const Verdict& verdict) const;

  Step& current_step();
  [[nodiscard]] GradientHooks::Listener reducing_listener(Step& step, const std::function<void()>& then);
  void open_batch(MicroBatch batch, double late_factor);
  void take_inner_gradients(Step& step, double weight) const;
  std::vector<bool> close_batch(Step& step);
  [[nodiscard]] bool reduce_record(Step& step);
  [[nodiscard]] bool reduce_late_gradients(const Step& step) const;
  void read_norms(Step& step, bool with_losses, const std::vector<torch::Tensor>& penalties) const;
  void normalize(Step& step, const StepEnd& end) const;
  void handle_non_finite(const Step& step);

  ModelView model_;
  EngineOptions options_;
  Group& group_;
  Reporter& reporter_;
  std::vector<torch::Tensor> tensors_;
  Registration registration_;
  UsageMonitor usage_;
  ZeroGradientWatch zeros_;
  ForwardState forward_state_;
  GradientHooks hooks_;
  std::vector<PhaseReduction> phases_;
  NonFinitePolicy non_finite_;
  std::optional<LossScaler> scaler_;
  SlowRankWatch slow_ranks_;
  bool initializes_ = false;
  int64_t number_ = 0;
  std::optional<Step> step_;
};

}  // namespace trainer
