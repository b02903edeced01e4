#include "trainer/metrics/macro_f1.h"

namespace trainer {

void MacroF1::update(const torch::Tensor& predicted, const torch::Tensor& gold) {
  const torch::Tensor ones = torch::ones_like(gold);
  counts_.add(torch::cat({gold, predicted + classes_, gold + (2 * classes_)}),
              torch::cat({predicted.eq(gold).to(torch::kInt64), ones, ones}));
}

Scores MacroF1::scores() const {
  const torch::Tensor counts = counts_.on_host().view({3, classes_});
  const torch::Tensor present = (counts[1] + counts[2]).gt(0).sum().clamp_min(1);
  return {{"macro_f1", (f1_of(counts[0], counts[1], counts[2]).sum() / present).item<double>()}};
}

}  // namespace trainer
