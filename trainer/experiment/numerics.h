#pragma once

#include <torch/types.h>

#include "registry/fields.h"
#include "trainer/distributed/group.h"

namespace trainer {

/// The keys of `trainer` that trade precision, speed and repeatability.
struct NumericOptions {
  enum class Amp : uint8_t { off, on, on_gpus };

  Amp use_amp = Amp::off;
  std::optional<std::string> amp_dtype;
  bool use_amp_in_validation = false;
  bool tf32 = false;
  bool deterministic = false;

  void describe(Fields& field);
  /// `block` is the place of `trainer`, here and below.
  void check(const Place& block) const;

  /// Sets libtorch's global flags for this process and those that it forks. Call it before the ranks connect, since
  /// NCCL's setup reads them.
  void apply(torch::Device device) const;

  /// The autocast dtype, if mixed precision is on. The default is bfloat16, or float16 if any rank's GPU does not
  /// support bfloat16. All ranks call this together.
  [[nodiscard]] std::optional<torch::Dtype> amp_type(Group& group) const;
  /// Reports the options that do not suit `device`. `type` is the `amp_type`.
  void advise(torch::Device device, std::optional<torch::Dtype> type, const Place& block) const;
};

/// Seeds the generators of the CPU and of `device` for a batch's forward pass, so that its dropout is the same on any
/// rank. `batch` is its index in the epoch's plan.
void seed_batch(int64_t seed, int64_t epoch, size_t batch, size_t phase, torch::Device device);
/// Seeds the CPU's generator for loading a batch, which may augment its rows.
inline void seed_loading(int64_t seed, int64_t epoch, size_t batch) { seed_batch(~seed, epoch, batch, 0, torch::kCPU); }

/// Passed as `epoch` to seed evaluation batches and the model's hooks.
inline constexpr int64_t kEvaluationEpoch = -1;
inline constexpr int64_t kHookEpoch = -2;

}  // namespace trainer
