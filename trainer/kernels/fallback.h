#pragma once

#include <torch/types.h>

#include <functional>

namespace trainer {

/// Detects that a model needs second derivatives, as for a gradient penalty, and falls back to the plain kernels.
class KernelFallback {
 public:
  /// Returns the loss of `forward`. If the fast kernels lack a derivative that it needs, calls `undo` and runs
  /// `forward` again under `PlainKernels`, with the same RNG state.
  torch::Tensor run(const std::function<torch::Tensor()>& forward, torch::Device device,
                    const std::function<void()>& undo);

  /// Whether a pass had to be repeated, and `stay_plain` has not been called yet.
  [[nodiscard]] bool is_needed() const { return is_needed_ && !stays_plain_; }
  [[nodiscard]] bool stays_plain() const { return stays_plain_; }
  /// Makes later passes start with `PlainKernels`. All ranks must switch together, since the paths round differently.
  void stay_plain() { stays_plain_ = true; }

 private:
  bool is_needed_ = false;
  bool stays_plain_ = false;
};

}  // namespace trainer
