#pragma once

#include <torch/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

namespace trainer {

/// Observes backward passes that others start, through a hook on each parameter's gradient accumulator. Unlike a hook
/// on the tensor, that does not displace a user's own, and does not fire during `autograd::grad`.
class GradientHooks {
 public:
  /// Autograd's threads call these.
  struct Listener {
    std::function<void()> on_start = [] {};
    /// The pass will add nothing more to the gradient of this parameter. It is not called for all of them.
    std::function<void(size_t index)> on_ready = [](size_t) {};
    /// If set, receives each gradient that arrives after `on_ready`, and that gradient is not accumulated.
    std::function<void(size_t index, const torch::Tensor& gradient)> on_late = nullptr;
    /// Runs as one of autograd's final callbacks.
    std::function<void()> on_end = [] {};
  };

  /// The gradients of the parameters that are flagged as `sparse` are not made dense, and are never ready.
  explicit GradientHooks(const std::vector<torch::Tensor>& parameters, const std::vector<bool>& sparse = {});
  GradientHooks(const GradientHooks&) = delete;
  GradientHooks& operator=(const GradientHooks&) = delete;
  ~GradientHooks();

  /// Watches the next backward pass, which starts at `root` or, if that is undefined, with its first gradient. A pass
  /// with re-entrant checkpointing needs a root, since its first gradient may come from an inner pass.
  /// Those of the `awaited` parameters that the root does not depend on are ready at once. Each gradient is multiplied
  /// by `factor` as it arrives, after the user's hooks, and made dense.
  void watch(const torch::Tensor& root, std::vector<bool> awaited, Listener listener, double factor = 1);

  /// For backward passes without a call to `watch`: `on_gradient` runs before each gradient that arrives while no
  /// watched pass is running. It may call `watch_running`. To be called again before each forward pass, since a
  /// parameter that is cast or moved gets a new accumulator.
  void listen(std::function<void()> on_gradient);
  /// Watches the pass that calls this. With custom functions in it, each parameter is ready after as many gradients
  /// as it has ever had in a pass. So the order of summation may depend on earlier passes.
  void watch_running(std::vector<bool> awaited, Listener listener);
  [[nodiscard]] bool is_running() const;
  /// Whether the watched pass was ended by an exception.
  [[nodiscard]] bool has_failed() const;

  /// Ends the watch, and returns for each parameter whether the pass gave it a gradient. The Reducer turns an absent
  /// gradient into zeros, so the difference has to be noted on arrival.
  std::vector<bool> stop();

  /// Whether the model can see the gradients of a pass from `root`: through a hook, a custom function, or a leaf that
  /// is not a parameter.
  [[nodiscard]] bool are_visible(const torch::Tensor& root);

  /// Runs a backward pass that gives no gradient, so that a rank without a loss calls `listener` too.
  void run_empty_pass(Listener listener);

 private:
  struct Accumulator;
  class Pass;

  void attach();
  [[nodiscard]] std::shared_ptr<Pass> pass() const;
  std::shared_ptr<Pass> exchange_pass(std::shared_ptr<Pass> next);

  std::vector<Accumulator> accumulators_;
  std::function<void()> on_gradient_;
  mutable std::mutex pass_mutex_;  ///< Each device has an autograd thread of its own.
  std::shared_ptr<Pass> pass_;
  bool has_history_ = false;
};

}  // namespace trainer
