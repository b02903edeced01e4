#pragma once

#include <torch/types.h>

#include "registry/fields.h"

namespace trainer {

/// The keys of `trainer` that trade precision, speed and repeatability.
struct NumericOptions {
  bool use_amp = false;
  bool tf32 = false;
  bool deterministic = false;

  void describe(Fields& field);

  /// Sets libtorch's switches for this process. An option that `device` does not support is reported inside `block`.
  void apply(torch::Device device, const Place& block) const;
};

/// Seeds the generators of the CPU and of `device` for a batch's forward pass, so that its dropout is the same on any
/// rank. `batch` is its index in the epoch's plan.
void seed_batch(int64_t seed, int64_t epoch, size_t batch, size_t phase, torch::Device device);

/// While it lives, and if it is `wanted`, this thread's matrix multiplications on `device` run in bfloat16.
class Autocast {
 public:
  Autocast(torch::Device device, bool wanted);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  torch::DeviceType device_;
  bool wanted_;
};

}  // namespace trainer
