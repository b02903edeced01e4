// Models that look as if they cut their gradients, and do not. They must get no warning.

#include <torch/csrc/autograd/custom_function.h>

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

/// The decoder's weight is the encoder's, registered under both names.
class TiedWeights final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    return classify(encoder_->forward(embed(batch)).tanh().matmul(decoder_), batch);
  }

 private:
  Linear encoder_ = add_linear("encoder");
  torch::Tensor decoder_ = register_parameter("decoder", encoder_->weight);
};

class FrozenTeacher final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    const torch::Tensor learned = student_->forward(text);
    Output output = classify(learned, batch);
    if (output.weight > 0) output.loss = output.loss + torch::mse_loss(learned, teacher_->forward(text).detach());
    return output;
  }

 private:
  Linear student_ = add_linear("student");
  Linear teacher_ = add_linear("teacher");
};

class StraightThrough final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor soft = encoder_->forward(embed(batch)).softmax(-1);
    return classify(soft + (torch::one_hot(soft.argmax(-1), width()) - soft).detach(), batch);
  }

 private:
  Linear encoder_ = add_linear("encoder");
};

/// Doubles its input through a raw pointer, so a trace sees nothing of it.
struct Double : torch::autograd::Function<Double> {
  static torch::Tensor forward(torch::autograd::AutogradContext* /*context*/, const torch::Tensor& input) {
    const torch::Tensor source = input.cpu().contiguous();
    const torch::Tensor result = torch::empty_like(source);
    for (int64_t i = 0; i < source.numel(); ++i) result.data_ptr<float>()[i] = 2 * source.data_ptr<float>()[i];
    return result.to(input.device());
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* /*context*/,
                                                 const torch::autograd::variable_list& gradients) {
    return {2 * gradients.front()};
  }
};

class CustomFunction final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    return classify(Double::apply(embed(batch) + Double::apply(shift_)), batch);
  }

 private:
  torch::Tensor shift_ = register_parameter("shift", torch::zeros({width()}));
};

}  // namespace

void register_healthy(Registry& registry) {
  registry.add<Model, TiedWeights>("tied_weights", "Has one tensor under two names.");
  registry.add<Model, FrozenTeacher>("frozen_teacher", "Learns from a frozen teacher.");
  registry.add<Model, StraightThrough>("straight_through", "Passes a gradient around an argmax.");
  registry.add<Model, CustomFunction>("custom_function", "Has an autograd function of its own.");
}

}  // namespace trainer::gallery
