#pragma once

namespace trainer {

/// The options of PyTorch's `DistributedDataParallel` that go to its Reducer.
struct ReducerOptions {
  double bucket_cap_mb = 25;
  bool gradient_as_bucket_view = true;
};

}  // namespace trainer
