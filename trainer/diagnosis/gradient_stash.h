#pragma once

#include <torch/types.h>

#include <utility>
#include <vector>

namespace trainer {

/// A gradient as the Reducer and the optimizers need it: neither sparse nor lazily conjugated.
[[nodiscard]] inline torch::Tensor plain_gradient(const torch::Tensor& gradient) {
  if (!gradient.defined()) return gradient;
  return gradient.layout() == torch::kStrided ? gradient.resolve_conj() : gradient.to_dense();
}

/// Sets some tensors' gradients aside for its lifetime, so that those of one pass can be read alone. Unlike
/// `autograd::grad`, that works with re-entrant checkpointing, and with a `backward` inside the forward pass.
class GradientStash {
 public:
  explicit GradientStash(std::vector<torch::Tensor> tensors) : tensors_(std::move(tensors)) {
    for (const torch::Tensor& tensor : tensors_) earlier_.push_back(std::exchange(tensor.mutable_grad(), {}));
  }
  GradientStash(const GradientStash&) = delete;
  GradientStash& operator=(const GradientStash&) = delete;
  ~GradientStash() {
    for (size_t i = 0; i < tensors_.size(); ++i) tensors_[i].mutable_grad() = std::move(earlier_[i]);
  }

  /// The gradient that each tensor has received since the constructor, or an undefined tensor.
  [[nodiscard]] std::vector<torch::Tensor> received() const {
    std::vector<torch::Tensor> gradients;
    for (const torch::Tensor& tensor : tensors_) {
      gradients.push_back(tensor.grad().defined() ? plain_gradient(tensor.grad().detach()) : torch::Tensor());
    }
    return gradients;
  }

 private:
  std::vector<torch::Tensor> tensors_;
  std::vector<torch::Tensor> earlier_;
};

}  // namespace trainer
