#pragma once

#include <c10/core/ScalarType.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace c10d {
class CommHookInterface;
}

namespace trainer {

/// The options of PyTorch's `DistributedDataParallel` that go to its Reducer, with its defaults.
struct ReducerOptions {
  using HookFactory = std::function<std::unique_ptr<c10d::CommHookInterface>()>;

  double bucket_cap_mb = 25;
  bool gradient_as_bucket_view = false;  ///< libtorch's `zero_grad` refuses such gradients.
  /// bfloat16 or float16, to all-reduce the buckets in that type.
  std::optional<c10::ScalarType> compression = std::nullopt;
  /// In place of `bucket_cap_mb`: the size of each bucket in the order of launch. The last one repeats.
  std::vector<double> bucket_cap_mb_list = {};
  bool batched_grad_copy = false;  ///< Ignored if this libtorch does not support it.
  /// A communication hook, which then gets every gradient, even with a single rank.
  HookFactory make_hook = nullptr;
};

}  // namespace trainer
