#include "trainer/metrics/regression_scores.h"

#include <algorithm>
#include <cmath>

namespace trainer {
namespace {

double pearson_of(const torch::Tensor& first, const torch::Tensor& second) {
  if (first.numel() == 0 || first.eq(first[0]).all().item<bool>() || second.eq(second[0]).all().item<bool>()) return 0;
  const torch::Tensor a = first - first.mean();
  const torch::Tensor b = second - second.mean();
  return std::clamp(((a * b).sum() / (a.norm() * b.norm())).item<double>(), -1.0, 1.0);
}

/// Equal values share the mean of their ranks.
torch::Tensor mean_ranks(const torch::Tensor& values) {
  const torch::Tensor sorted = std::get<0>(values.sort());
  const auto count_below = [&](bool or_equal) { return torch::bucketize(values, sorted, false, or_equal); };
  return (count_below(false) + count_below(true)).to(torch::kFloat64) / 2;
}

}  // namespace

void RegressionScores::update(const torch::Tensor& predicted, const torch::Tensor& gold) {
  parts_.push_back(torch::stack({predicted.detach(), gold}, 1));
}

torch::Tensor RegressionScores::pairs() const {
  std::vector<torch::Tensor> on_host = {torch::empty({0, 2}, torch::kFloat64)};
  for (const torch::Tensor& part : parts_) on_host.push_back(part.to(torch::kCPU, torch::kFloat64));
  return torch::cat(on_host);
}

Scores RegressionScores::scores() const {
  // Sorted, so that the sums do not depend on which rank saw which row.
  torch::Tensor rows = pairs();
  for (const int64_t column : {0, 1}) rows = rows.index_select(0, rows.select(1, column).argsort(/*stable=*/true, 0));
  const torch::Tensor predicted = rows.select(1, 0).contiguous();
  const torch::Tensor gold = rows.select(1, 1).contiguous();
  return {{"rmse", gold.numel() == 0 ? 0 : (predicted - gold).square().mean().sqrt().item<double>()},
          {"pearson", pearson_of(predicted, gold)},
          {"spearman", pearson_of(mean_ranks(predicted), mean_ranks(gold))}};
}

Json RegressionScores::state() const {
  const torch::Tensor values = pairs();
  return std::vector(values.const_data_ptr<double>(), values.const_data_ptr<double>() + values.numel());
}

void RegressionScores::merge(const Json& state) {
  std::vector<double> values;
  for (const Json& value : state) values.push_back(value.is_number() ? value.get<double>() : NAN);
  parts_.push_back(torch::tensor(values, torch::kFloat64).view({std::ssize(values) / 2, 2}));
}

}  // namespace trainer
