#include "trainer/kernels/partition.h"

#include <cmath>
#include <numeric>

#include "trainer/kernels/choice.h"
#include "trainer/kernels/fused.h"

namespace trainer {
namespace {

RowsOf<double> double_rows(const torch::Tensor& matrix) { return {matrix.data_ptr<double>(), matrix.size(1)}; }

/// The forward algorithm on probabilities. On entry, `alphas` [tokens, tags] holds the exponentiated emissions; on
/// return, the forward variables, with each row normalized to sum to 1. Returns the sum of the normalizers' logs.
double forward_algorithm(RowsOf<double> alphas, int64_t length, RowsOf<double> exp_transitions) {
  const int64_t tags = exp_transitions.stride;
  std::vector<double> arriving(static_cast<size_t>(tags), 1);
  double log_scale = 0;
  for (int64_t token = 0; token < length; ++token) {
    double* row = alphas[token];
    std::transform(row, row + tags, arriving.begin(), row, std::multiplies());
    const double sum = std::accumulate(row, row + tags, 0.0);
    log_scale += std::log(sum);
    std::ranges::fill(arriving, 0);
    for (int64_t from = 0; from < tags; ++from) {
      const double alpha = row[from] /= sum;
      for (size_t to = 0; to < arriving.size(); ++to) arriving[to] += alpha * exp_transitions[from][to];
    }
  }
  return log_scale;
}

/// Overwrites the normalized `alphas` with `weight` times the tags' marginals, from the last token back, and adds the
/// pairwise marginals to `grad_transitions`.
void backward_marginals(RowsOf<double> alphas, int64_t length, double weight, RowsOf<double> exp_transitions,
                        RowsOf<double> grad_transitions) {
  const int64_t tags = exp_transitions.stride;
  std::vector<double> ratios(static_cast<size_t>(tags));
  for (int64_t tag = 0; tag < tags; ++tag) alphas[length - 1][tag] *= weight;
  for (int64_t token = length - 2; token >= 0; --token) {
    double* row = alphas[token];
    std::ranges::fill(ratios, 0);
    for (int64_t from = 0; from < tags; ++from) {
      for (size_t to = 0; to < ratios.size(); ++to) ratios[to] += row[from] * exp_transitions[from][to];
    }
    std::transform(alphas[token + 1], alphas[token + 2], ratios.begin(), ratios.begin(), std::divides());
    for (int64_t from = 0; from < tags; ++from) {
      double marginal = 0;
      for (size_t to = 0; to < ratios.size(); ++to) {
        const double pair = row[from] * exp_transitions[from][to] * ratios[to];
        grad_transitions[from][to] += pair;
        marginal += pair;
      }
      row[from] = marginal;
    }
  }
}

Tensors partition_gradients(const Layout& layout, const torch::Tensor& gradient, const Tensors& saved) {
  const torch::Tensor marginals = saved[0].clone();
  const torch::Tensor grad_transitions = torch::zeros_like(saved[1]);
  const float* weight = const_data(gradient);
  layout.for_each([&](int64_t first, int64_t length) {
    const double scale = *weight++;
    if (length == 0) return;
    backward_marginals(submatrix(double_rows(marginals), first, 0), length, scale, double_rows(saved[1]),
                       double_rows(grad_transitions));
  });
  return {marginals.to(torch::kFloat32), grad_transitions.to(torch::kFloat32)};
}

}  // namespace

bool suits_log_partitions(const torch::Tensor& transitions) {
  constexpr double kLargest = 150;  // Doubles reach exp(-708), and a path through a token has two transitions.
  return suits_loops(transitions) && transitions.detach().abs().max().item<double>() < kLargest;
}

torch::Tensor log_partitions(const Packed& scores, const torch::Tensor& transitions) {
  return fuse("logsumexp", {scores.values, transitions}, [&] {
    const torch::Tensor maxima = scores.values.amax(1).to(torch::kFloat64);
    const torch::Tensor alphas = (scores.values - maxima.unsqueeze(1)).exp().contiguous();
    const torch::Tensor exp_transitions = transitions.to(torch::kFloat64).exp().contiguous();
    const torch::Tensor totals = scores.with(maxima).sums();
    auto* total = totals.data_ptr<double>();
    scores.layout->for_each([&](int64_t first, int64_t length) {
      *total++ += forward_algorithm(submatrix(double_rows(alphas), first, 0), length, double_rows(exp_transitions));
    });
    return Fused{totals.to(torch::kFloat32),
                 {alphas, exp_transitions},
                 [layout = scores.layout](const torch::Tensor& gradient, const Tensors& saved) {
                   return partition_gradients(*layout, gradient, saved);
                 }};
  });
}

}  // namespace trainer
