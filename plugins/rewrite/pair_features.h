#pragma once

#include "cells.h"

namespace trainer::rewrite {

/// Compares the two tokens of each cell. It has parameters only for the selected features.
class PairFeatures final : public torch::nn::Module {
 public:
  /// The bits of `feature_sel`, in the order of their channels.
  enum class Feature : uint8_t {
    product = 64,
    dot = 32,
    cosine = 16,
    embedding_dot = 8,
    embedding_cosine = 4,
    linear = 2,
    bilinear = 1,
  };
  static constexpr int64_t kAll = 127;

  /// `width` is that of the encoder's states.
  PairFeatures(int64_t selection, int64_t width);

  [[nodiscard]] int64_t channels() const;

  /// [cells, channels]. Both inputs are [tokens, ...], with each grid's row tokens and then its column tokens.
  [[nodiscard]] torch::Tensor forward(const torch::Tensor& embeddings, const torch::Tensor& states,
                                      const Shapes& shapes) const;

 private:
  [[nodiscard]] bool has(Feature feature) const { return (selection_ & static_cast<uint8_t>(feature)) != 0; }

  uint64_t selection_;
  int64_t width_;
  torch::Tensor linear_weight_;  ///< [2, width]: for the row's token, and for the column's.
  torch::Tensor linear_bias_;
  torch::Tensor bilinear_weight_;
  torch::Tensor bilinear_bias_;
};

}  // namespace trainer::rewrite
