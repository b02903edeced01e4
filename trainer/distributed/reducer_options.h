#pragma once

namespace trainer {

/// The options of PyTorch's `DistributedDataParallel` that go to its Reducer, with its defaults.
struct ReducerOptions {
  double bucket_cap_mb = 25;
  bool gradient_as_bucket_view = false;  ///< libtorch's `zero_grad` refuses such gradients.
};

}  // namespace trainer
