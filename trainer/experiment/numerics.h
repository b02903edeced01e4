#pragma once

#include <torch/types.h>

#include "registry/fields.h"

namespace trainer {

/// The keys of `trainer` that trade digits, or speed, for something else.
struct NumericOptions {
  bool use_amp = false;
  bool tf32 = false;
  bool deterministic = false;

  void describe(Fields& field);

  /// Sets libtorch's switches for this process. An option that `device` lacks is reported inside `block`.
  void apply(torch::Device device, const Place& block) const;
};

/// While it lives, and if it is `wanted`, this thread's products on `device` run in bfloat16.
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
