#pragma once

#include <map>

#include "trainer/kernels/linear.h"

namespace trainer {

/// While it is in scope, this thread packs each linear layer's weights once, instead of in every matrix multiplication.
/// The packed copy doubles their memory. A weight is repacked if its data pointer or version counter changes.
class FixedWeights {
 public:
  struct Entry {
    Tensors weights;  ///< Keeps the tensors and their storage alive, so that their addresses are not reused.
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

  /// Whether a `FixedWeights` is in scope, grad mode is off, and `suits_loops(weight)`.
  [[nodiscard]] static bool apply_to(const torch::Tensor& weight);
  /// The packed concatenation of `weights`, from the cache if possible. `apply_to` must hold for them.
  [[nodiscard]] static PackedWeight packed(const Tensors& weights);

 private:
  FixedWeights* outer_;
  Cache own_entries_;
  Cache& entries_;
};

}  // namespace trainer
