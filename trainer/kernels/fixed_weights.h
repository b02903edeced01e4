#pragma once

#include <map>

#include "trainer/kernels/linear.h"

namespace trainer {

/// While it is in scope, this thread packs each linear layer's weights once, where a matrix multiplication would do so
/// for each batch. That takes their memory again. It notices the changes to them that autograd would.
class FixedWeights {
 public:
  struct Entry {
    Tensors weights;  ///< With aliases of their memory, so that no others get these addresses.
    std::vector<std::pair<const void*, int64_t>> versions;
    PackedWeight packed;
  };
  using Cache = std::map<const void*, Entry>;

  FixedWeights();
  /// Keeps the packed weights in `cache`, for later scopes too.
  explicit FixedWeights(Cache& cache);
  FixedWeights(const FixedWeights&) = delete;
  FixedWeights& operator=(const FixedWeights&) = delete;
  ~FixedWeights();

  /// Whether one is in scope, no gradient is recorded, and the loops suit `weight`.
  [[nodiscard]] static bool apply_to(const torch::Tensor& weight);
  /// The concatenation of such weights.
  [[nodiscard]] static PackedWeight packed(const Tensors& weights);

 private:
  FixedWeights* outer_;
  Cache own_entries_;
  Cache& entries_;
};

}  // namespace trainer
