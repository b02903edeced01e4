#include "trainer/kernels/partition.h"

#include <cmath>
#include <numeric>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"

namespace trainer {
namespace {

RowsOf<double> double_rows(const torch::Tensor& matrix) { return {matrix.data_ptr<double>(), matrix.size(1)}; }

/// The forward algorithm on probabilities. Each token's row of `prefixes` holds its tags' emissions, and then their
/// shares of all paths up to there. Returns the logarithm of the factors that were taken out to make them shares.
double sum_paths(RowsOf<double> prefixes, int64_t length, RowsOf<double> moves) {
  const int64_t tags = moves.stride;
  std::vector<double> arriving(static_cast<size_t>(tags), 1);
  double logarithm = 0;
  for (int64_t token = 0; token < length; ++token) {
    double* own = prefixes[token];
    std::transform(own, own + tags, arriving.begin(), own, std::multiplies());
    const double sum = std::accumulate(own, own + tags, 0.0);
    logarithm += std::log(sum);
    std::ranges::fill(arriving, 0);
    for (int64_t from = 0; from < tags; ++from) {
      const double share = own[from] /= sum;
      for (size_t to = 0; to < arriving.size(); ++to) arriving[to] += share * moves[from][to];
    }
  }
  return logarithm;
}

/// Turns `shares` from those of the prefixes into `weight` times the tags' marginals, from the last token back, and
/// adds the transitions' to `to_steps`.
void smooth_paths(RowsOf<double> shares, int64_t length, double weight, RowsOf<double> moves, RowsOf<double> to_steps) {
  const int64_t tags = moves.stride;
  std::vector<double> ratios(static_cast<size_t>(tags));
  for (int64_t tag = 0; tag < tags; ++tag) shares[length - 1][tag] *= weight;
  for (int64_t token = length - 2; token >= 0; --token) {
    double* own = shares[token];
    std::ranges::fill(ratios, 0);
    for (int64_t from = 0; from < tags; ++from) {
      for (size_t to = 0; to < ratios.size(); ++to) ratios[to] += own[from] * moves[from][to];
    }
    std::transform(shares[token + 1], shares[token + 2], ratios.begin(), ratios.begin(), std::divides());
    for (int64_t from = 0; from < tags; ++from) {
      double marginal = 0;
      for (size_t to = 0; to < ratios.size(); ++to) {
        const double pair = own[from] * moves[from][to] * ratios[to];
        to_steps[from][to] += pair;
        marginal += pair;
      }
      own[from] = marginal;
    }
  }
}

Tensors partition_gradients(const Layout& layout, const torch::Tensor& gradient, const Tensors& saved) {
  const torch::Tensor marginals = saved[0].clone();
  const torch::Tensor to_steps = torch::zeros_like(saved[1]);
  const float* weight = values_of(gradient);
  layout.for_each([&](int64_t first, int64_t length) {
    const double own = *weight++;
    if (length == 0) return;
    smooth_paths(corner(double_rows(marginals), first, 0), length, own, double_rows(saved[1]), double_rows(to_steps));
  });
  return {marginals.to(torch::kFloat32), to_steps.to(torch::kFloat32)};
}

}  // namespace

bool suits_log_partitions(const torch::Tensor& steps) {
  constexpr double kLargest = 150;  // Doubles reach exp(-708), and a path through a token has two transitions.
  return suits_loops(steps) && steps.detach().abs().max().item<double>() < kLargest;
}

torch::Tensor log_partitions(const Packed& scores, const torch::Tensor& steps) {
  return fuse("logsumexp", {scores.values, steps}, [&] {
    const torch::Tensor peaks = scores.values.amax(1).to(torch::kFloat64);
    const torch::Tensor prefixes = (scores.values - peaks.unsqueeze(1)).exp().contiguous();
    const torch::Tensor moves = steps.to(torch::kFloat64).exp().contiguous();
    const torch::Tensor totals = scores.with(peaks).sums();
    auto* total = totals.data_ptr<double>();
    scores.layout->for_each([&](int64_t first, int64_t length) {
      *total++ += sum_paths(corner(double_rows(prefixes), first, 0), length, double_rows(moves));
    });
    return Fused{totals.to(torch::kFloat32),
                 {prefixes, moves},
                 [layout = scores.layout](const torch::Tensor& gradient, const Tensors& saved) {
                   return partition_gradients(*layout, gradient, saved);
                 }};
  });
}

}  // namespace trainer
