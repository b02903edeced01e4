#pragma once

#include "trainer/metrics/counts.h"
#include "trainer/metrics/metric.h"

namespace trainer {

/// "micro_f1" and "macro_f1", where a label is predicted if its probability reaches its threshold. The state is a
/// histogram of the probabilities, so the thresholds can be chosen after the ranks' states have been merged.
class MultiLabelF1 final : public Metric {
 public:
  /// `thresholds` is float32 [labels], and is read on each call of `scores`. Its values must then be among its initial
  /// ones, or come from `best_thresholds`.
  explicit MultiLabelF1(torch::Tensor thresholds);

  /// `probabilities` is float32 [rows, labels], and `gold` has 0 or 1 for each.
  void update(const torch::Tensor& probabilities, const torch::Tensor& gold);

  /// Each label's threshold with the highest F1 on the rows so far, searched in steps of 0.01. A label with few
  /// positive rows would overfit, so it gets the single threshold that maximizes the macro F1 of all labels.
  [[nodiscard]] torch::Tensor best_thresholds() const;

  [[nodiscard]] Scores scores() const override;
  [[nodiscard]] Json state() const override { return counts_.state(); }
  void merge(const Json& state) override { counts_.merge(state); }
  void clear() override { counts_.clear(); }

 private:
  /// `true_positives` and `predicted` are [labels, edges], with each edge as the threshold. `gold` is [labels, 1].
  struct Outcomes {
    torch::Tensor true_positives;
    torch::Tensor predicted;
    torch::Tensor gold;
  };

  [[nodiscard]] Outcomes outcomes() const;

  torch::Tensor thresholds_;
  torch::Tensor edges_;  ///< The possible thresholds, ascending.
  int64_t bins_;
  Counts counts_;  ///< [labels, 2, bins]: by the gold value, and by the number of edges that the probability reaches.
};

}  // namespace trainer
