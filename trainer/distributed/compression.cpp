#include "trainer/distributed/compression.h"

#include <torch/utils.h>

#include <cmath>
#include <deque>

namespace trainer {
namespace {

/// For each gradient, the power of two that takes its largest value on any rank to just below 2^15.
std::vector<torch::Tensor> agree_on_scales(const std::vector<torch::Tensor>& gradients, Group& group) {
  constexpr int kLargestExponent = 15;
  constexpr double kSmallestMaximum = 1e-33;  // Its scale is still a float32.
  const torch::Tensor maxima = torch::stack(torch::_foreach_norm(gradients, INFINITY));
  // NaN and infinity survive any scale. The ranks exchange integers, so they cannot round differently.
  const torch::Tensor exponents = std::get<1>(maxima.nan_to_num(0, 0, 0).clamp_min(kSmallestMaximum).frexp());
  group.maximum(exponents);
  return (kLargestExponent - exponents).to(maxima.dtype()).exp2().unbind();
}

class CompressionHook final : public c10d::CommHookInterface {
 public:
  CompressionHook(torch::Dtype type, Group& group, c10::intrusive_ptr<c10d::ProcessGroup> process_group)
      : type_(type), group_(group), process_group_(std::move(process_group)) {}

  c10::intrusive_ptr<c10::ivalue::Future> runHook(c10d::GradBucket& bucket) override {
    const torch::NoGradGuard no_grad;
    Sent& sent = in_flight_.emplace_back(Sent{bucket.getBuffer()});
    if (type_ == torch::kFloat16 && sent.buffer.element_size() > 2 && sent.buffer.numel() > 0) {
      sent.gradients = bucket.getGradients();
      std::erase_if(sent.gradients, [](const torch::Tensor& gradient) { return gradient.numel() == 0; });
      sent.scales = agree_on_scales(sent.gradients, group_);
      torch::_foreach_mul_(sent.gradients, sent.scales);
    }
    // With a communication hook, the Reducer does not divide by the world size.
    sent.buffer.div_(group_.size());
    std::vector<torch::Tensor> compressed = {sent.buffer.element_size() > 2 ? sent.buffer.to(type_) : sent.buffer};
    return process_group_->allreduce(compressed)->getFuture();
  }

  /// The Reducer calls this for each bucket in turn, on the stream that then reads the gradients.
  at::Tensor parseHookResult(const c10::IValue& result) override {
    const torch::NoGradGuard no_grad;
    const Sent sent = std::move(in_flight_.front());
    in_flight_.pop_front();
    sent.buffer.copy_(c10d::detail::parseCppCommHookResult(result));
    if (!sent.scales.empty()) torch::_foreach_div_(sent.gradients, sent.scales);
    return sent.buffer;
  }

 private:
  struct Sent {
    torch::Tensor buffer;
    std::vector<torch::Tensor> gradients = {};  ///< Views of `buffer`.
    std::vector<torch::Tensor> scales = {};
  };

  torch::Dtype type_;
  Group& group_;
  c10::intrusive_ptr<c10d::ProcessGroup> process_group_;
  std::deque<Sent> in_flight_;
};

}  // namespace

std::unique_ptr<c10d::CommHookInterface> make_compression_hook(torch::Dtype type, Group& group,
                                                               c10::intrusive_ptr<c10d::ProcessGroup> process_group) {
  return std::make_unique<CompressionHook>(type, group, std::move(process_group));
}

}  // namespace trainer
