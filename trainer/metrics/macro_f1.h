#pragma once

#include "trainer/metrics/counts.h"
#include "trainer/metrics/metric.h"

namespace trainer {

/// "macro_f1": the mean F1 of the classes that occur or are predicted, as in scikit-learn.
class MacroF1 final : public Metric {
 public:
  explicit MacroF1(int64_t classes) : classes_(classes), counts_(3 * classes) {}

  /// Both are int64 [rows].
  void update(const torch::Tensor& predicted, const torch::Tensor& gold);

  [[nodiscard]] Scores scores() const override;
  [[nodiscard]] Json state() const override { return counts_.state(); }
  void merge(const Json& state) override { counts_.merge(state); }
  void clear() override { counts_.clear(); }

 private:
  int64_t classes_;
  Counts counts_;  ///< [3, classes]: the true positive, predicted and gold counts.
};

}  // namespace trainer
