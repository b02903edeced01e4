#pragma once

#include <ATen/core/TensorBody.h>
#include <c10/util/FunctionRef.h>

#include "trainer/kernels/loops/loops.h"

// What the kernels need from libtorch's run time.
namespace trainer {

/// Splits `count` items into blocks of `size`, and visits each with its number, on libtorch's threads. A block goes to
/// whichever thread is free, so what a visit computes must depend on its block alone. It must not throw.
void for_blocks(int64_t count, int64_t size, c10::function_ref<void(int64_t, Interval)> visit);

[[nodiscard]] inline int64_t block_count(int64_t count, int64_t size) { return (count + size - 1) / size; }

/// At least `count` floats of thread-local memory, valid until this thread's next call.
[[nodiscard]] float* thread_scratch(int64_t count);

/// Shows `compute` to profilers and to the probe as a single operation on `inputs`.
[[nodiscard]] at::Tensor as_one_operation(const char* name, at::ArrayRef<at::Tensor> inputs,
                                          c10::function_ref<at::Tensor()> compute);

}  // namespace trainer
