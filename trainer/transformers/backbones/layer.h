#pragma once

#include <functional>

#include "trainer/kernels/dense.h"
#include "trainer/transformers/backbone.h"

namespace trainer {

/// One pass through a layer. The layer reads its parameters through this, since checkpointing runs it on aliases.
struct LayerPass {
  bool is_training = false;
  bool first_only = false;  ///< The result has only each sequence's first token.
  Tensors parameters = {};
  Tensors aliases = {};

  [[nodiscard]] const torch::Tensor& operator[](const torch::Tensor& parameter) const;
  [[nodiscard]] double rate(double dropout) const { return is_training ? dropout : 0; }
  [[nodiscard]] Affine affine(const LoadedLayerNorm& norm) const { return {(*this)[norm.weight], (*this)[norm.bias]}; }
  [[nodiscard]] torch::Tensor normalize(const LoadedLayerNorm& norm, const torch::Tensor& input) const;

  using Group = std::vector<std::shared_ptr<LoadedLinear>>;
  /// For each group, one map that gives the outputs of all its members, with their adapters.
  [[nodiscard]] std::vector<LinearMap> join(const std::vector<Group>& groups) const;
};

/// A layer of a backbone, with gradient checkpointing.
class BackboneLayer : public torch::nn::Module {
 public:
  explicit BackboneLayer(bool checkpointing) : checkpointing_(checkpointing) {}

  /// From [tokens, width] to the same, or to [sequences, width] if `first_only`. `shared` is what the backbone computes
  /// once for all layers, such as a relative position bias.
  [[nodiscard]] torch::Tensor forward(const Packed& input, bool first_only, const Tensors& shared = {}) const;

 private:
  [[nodiscard]] virtual torch::Tensor compute(const LayerPass& pass, const Packed& input,
                                              const Tensors& shared) const = 0;

  bool checkpointing_;
};

/// Passes `embedded` through `count` layers, each as `layer(index, input, first_only)`.
[[nodiscard]] Tensors run_layers(Packed embedded, size_t count, States wanted,
                                 const std::function<torch::Tensor(size_t, const Packed&, bool)>& layer);

}  // namespace trainer
