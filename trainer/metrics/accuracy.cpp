#include "trainer/metrics/accuracy.h"

namespace trainer {

void Accuracy::update(const torch::Tensor& logits, const torch::Tensor& labels) {
  const torch::Tensor scores = logits.detach();
  const torch::Tensor best =
      top_k_ == 1 ? scores.argmax(-1, true) : std::get<1>(scores.topk(std::min(top_k_, scores.size(-1))));
  correct_ = correct_ + best.eq(labels.unsqueeze(-1)).sum();
  total_ += labels.numel();
}

Scores Accuracy::scores() const {
  return {{name_, total_ == 0 ? 0 : static_cast<double>(correct_.item<int64_t>()) / static_cast<double>(total_)}};
}

Json Accuracy::state() const { return {{"correct", correct_.item<int64_t>()}, {"total", total_}}; }

void Accuracy::merge(const Json& state) {
  correct_ = correct_ + state.at("correct").get<int64_t>();
  total_ += state.at("total").get<int64_t>();
}

void Accuracy::clear() {
  correct_ = torch::zeros({}, torch::kInt64);
  total_ = 0;
}

}  // namespace trainer
