#pragma once

#include <torch/csrc/distributed/c10d/comm.hpp>

#include <memory>

#include "trainer/distributed/group.h"

namespace trainer {

/// A communication hook for the Reducer, which averages each bucket over `process_group` in `type`: bfloat16 or
/// float16. Float16 has no values below 6e-8, so each parameter's gradient is first scaled by a power of two that the
/// ranks agree on through `group`.
[[nodiscard]] std::unique_ptr<c10d::CommHookInterface> make_compression_hook(
    torch::Dtype type, Group& group, c10::intrusive_ptr<c10d::ProcessGroup> process_group);

}  // namespace trainer
