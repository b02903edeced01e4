#include "trainer/metrics/multi_label_f1.h"

namespace trainer {
namespace {

/// The sorted union of 0.01, 0.02, ..., 0.99 and `others`.
torch::Tensor candidate_thresholds(const torch::Tensor& others) {
  const torch::Tensor hundredths = (torch::arange(1, 100, torch::kFloat64) / 100).to(torch::kFloat32);
  return std::get<0>(at::_unique(torch::cat({hundredths, others.cpu()}), /*sorted=*/true));
}

/// The index of each row's highest score. Ties go to the middle one, which leaves a margin on both sides.
torch::Tensor best_edges(const torch::Tensor& scores) {
  const torch::Tensor rank = scores.eq(scores.amax(1, /*keepdim=*/true)).cumsum(1);
  return (2 * rank).lt(rank.narrow(1, -1, 1)).sum(1);
}

}  // namespace

MultiLabelF1::MultiLabelF1(torch::Tensor thresholds)
    : thresholds_(std::move(thresholds)),
      edges_(candidate_thresholds(thresholds_)),
      bins_(edges_.size(0) + 1),
      counts_(thresholds_.size(0) * 2 * bins_) {}

void MultiLabelF1::update(const torch::Tensor& probabilities, const torch::Tensor& gold) {
  const torch::Tensor bin = torch::bucketize(probabilities.detach().nan_to_num(0).contiguous(),
                                             send_to(gold.device(), edges_), /*out_int32=*/false, /*right=*/true);
  const torch::Tensor histogram = (2 * torch::arange(gold.size(1), bin.options())) + gold.to(torch::kInt64);
  counts_.add((histogram * bins_) + bin, torch::ones_like(bin));
}

MultiLabelF1::Outcomes MultiLabelF1::outcomes() const {
  const torch::Tensor suffix_sums = counts_.on_host().view({-1, 2, bins_}).flip(2).cumsum(2).flip(2);
  const torch::Tensor positives = suffix_sums.select(1, 1);
  return {positives.slice(1, 1), suffix_sums.sum(1).slice(1, 1), positives.narrow(1, 0, 1)};
}

torch::Tensor MultiLabelF1::best_thresholds() const {
  constexpr int64_t kFewestPositives = 10;
  const auto [true_positives, predicted, gold] = outcomes();
  const torch::Tensor f1 = f1_of(true_positives, predicted, gold);
  const torch::Tensor shared = best_edges(f1.sum(0, /*keepdim=*/true));
  return edges_.index_select(0, torch::where(gold.flatten().ge(kFewestPositives), best_edges(f1), shared));
}

Scores MultiLabelF1::scores() const {
  const Outcomes all = outcomes();
  const torch::Tensor edge = torch::bucketize(thresholds_.cpu(), edges_).clamp_max(bins_ - 2).unsqueeze(1);
  const torch::Tensor true_positives = all.true_positives.gather(1, edge);
  const torch::Tensor predicted = all.predicted.gather(1, edge);
  return {{"macro_f1", f1_of(true_positives, predicted, all.gold).mean().item<double>()},
          {"micro_f1", f1_of(true_positives.sum(), predicted.sum(), all.gold.sum()).item<double>()}};
}

}  // namespace trainer
