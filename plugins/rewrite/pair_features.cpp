#include "pair_features.h"

#include <bit>
#include <cmath>

namespace trainer::rewrite {
namespace {

/// Combines two tensors [tokens, ...] for each cell: the first at its row's token, and the second at its column's.
class Pairs {
 public:
  explicit Pairs(const Shapes& shapes) {
    for (const Shape& shape : shapes) lengths_.insert(lengths_.end(), {shape.rows, shape.columns});
  }

  /// Element-wise products: [cells, width].
  [[nodiscard]] torch::Tensor products(const torch::Tensor& vectors) const {
    return combine(vectors, vectors, [](const auto& rows, const auto& columns) { return rows.unsqueeze(1) * columns; });
  }

  /// [cells, 1]
  [[nodiscard]] torch::Tensor dots(const torch::Tensor& a, const torch::Tensor& b) const {
    return combine(a, b, [](const auto& rows, const auto& columns) { return rows.mm(columns.t()).unsqueeze(2); });
  }

  /// [cells, 1]
  [[nodiscard]] torch::Tensor cosines(const torch::Tensor& vectors) const {
    const torch::Tensor units = vectors / (vectors.norm(2, 1, true) + 1e-13);
    return dots(units, units);
  }

  /// [cells, 1], from [tokens, 1].
  [[nodiscard]] torch::Tensor sums(const torch::Tensor& a, const torch::Tensor& b) const {
    return combine(a, b, [](const auto& rows, const auto& columns) { return rows.unsqueeze(1) + columns; });
  }

 private:
  /// `make` gives one grid, as [rows, columns, channels].
  template <class Maker>
  [[nodiscard]] torch::Tensor combine(const torch::Tensor& a, const torch::Tensor& b, const Maker& make) const {
    const std::vector<torch::Tensor> firsts = a.split_with_sizes(lengths_);
    const std::vector<torch::Tensor> seconds = a.is_same(b) ? firsts : b.split_with_sizes(lengths_);
    std::vector<torch::Tensor> grids;
    for (size_t i = 0; i < lengths_.size(); i += 2) grids.push_back(make(firsts[i], seconds[i + 1]).flatten(0, 1));
    return torch::cat(grids);
  }

  std::vector<int64_t> lengths_;
};

/// Xavier uniform initialization, where `fans` is fan-in plus fan-out.
torch::Tensor xavier(torch::IntArrayRef shape, int64_t fans) {
  const double bound = std::sqrt(6 / static_cast<double>(fans));
  return torch::empty(shape).uniform_(-bound, bound);
}

}  // namespace

PairFeatures::PairFeatures(int64_t selection, int64_t width)
    : selection_(static_cast<uint64_t>(selection)), width_(width) {
  if (has(Feature::linear)) {
    linear_weight_ = register_parameter("linear_weight", xavier({2, width}, (2 * width) + 1));
    linear_bias_ = register_parameter("linear_bias", torch::zeros({1}));
  }
  if (has(Feature::bilinear)) {
    bilinear_weight_ = register_parameter("bilinear_weight", xavier({width, width}, 2 * width));
    bilinear_bias_ = register_parameter("bilinear_bias", torch::zeros({1}));
  }
}

int64_t PairFeatures::channels() const { return std::popcount(selection_) + (has(Feature::product) ? width_ - 1 : 0); }

torch::Tensor PairFeatures::forward(const torch::Tensor& embeddings, const torch::Tensor& states,
                                    const Shapes& shapes) const {
  const Pairs pairs(shapes);
  std::vector<torch::Tensor> parts;
  if (has(Feature::product)) parts.push_back(pairs.products(states));
  if (has(Feature::dot)) parts.push_back(pairs.dots(states, states));
  if (has(Feature::cosine)) parts.push_back(pairs.cosines(states));
  if (has(Feature::embedding_dot)) parts.push_back(pairs.dots(embeddings, embeddings));
  if (has(Feature::embedding_cosine)) parts.push_back(pairs.cosines(embeddings));
  if (has(Feature::linear)) {
    const torch::Tensor terms = states.mm(linear_weight_.t());
    parts.push_back(pairs.sums(terms.narrow(1, 0, 1), terms.narrow(1, 1, 1)) + linear_bias_);
  }
  if (has(Feature::bilinear)) parts.push_back(pairs.dots(states.mm(bilinear_weight_), states) + bilinear_bias_);
  return torch::cat(parts, 1);
}

}  // namespace trainer::rewrite
