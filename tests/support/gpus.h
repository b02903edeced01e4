#pragma once

#include "tests/support/scratch.h"

namespace trainer::test {

/// Each test program begins with this, so that a config without `cuda_device` runs on the CPU on any machine.
void hide_gpus();

/// Undoes `hide_gpus`. It skips the test only if the driver lists fewer than `needed`, or libtorch has no CUDA: any
/// other failure must fail the test. A fixture needs it as its first base, since libtorch counts the GPUs only once.
class WithGpus {
 public:
  explicit WithGpus(size_t needed = 1);

  [[nodiscard]] bool has_bfloat16() const { return has_bfloat16_; }

 private:
  ScopedVariable visible_;
  bool has_bfloat16_ = false;
};

/// While it lives, the programs that a test starts find a driver for CUDA `version` with one GPU of compute
/// capability `major`. It only answers queries, and cannot run kernels.
class FakeDriver {
 public:
  explicit FakeDriver(int major, int version = 13000, int init_status = 0);

 private:
  ScopedVariable library_;
  ScopedVariable settings_;
};

}  // namespace trainer::test
