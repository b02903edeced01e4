// Mistakes that raise no error in PyTorch: the run succeeds, but the model has not learned, or is not the saved one.

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

class UnregisteredLayer final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override { return classify(hidden_->forward(embed(batch)).tanh(), batch); }

 private:
  Linear hidden_ = torch::nn::Linear(width(), width()).ptr();
};

/// The running mean is assigned to the member, so the buffer that is saved keeps its zeros.
class UnsavedMean final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    if (is_training()) mean_ = mean_.lerp(text.detach().mean(0), 0.1);
    return classify(text - mean_, batch);
  }

 private:
  torch::Tensor mean_ = register_buffer("mean", torch::zeros({width()}));
};

class WeightlessLoss final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    Output output;
    output.loss = classify(embed(batch), batch).loss;
    return output;
  }
};

class RoundedCodes final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    return classify(text + quantizer_->forward(text).round(), batch);
  }

 private:
  Linear quantizer_ = add_linear("quantizer");
};

class SoftmaxTwice final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override { return score(logits_of(embed(batch)).softmax(-1), batch); }
};

}  // namespace

void register_silent(Registry& registry) {
  registry.add<Model, UnregisteredLayer>("unregistered_layer", "Has a layer that it does not register.");
  registry.add<Model, UnsavedMean>("unsaved_mean", "Reassigns a buffer instead of updating it in place.");
  registry.add<Model, WeightlessLoss>("weightless_loss", "Does not set its loss's weight.");
  registry.add<Model, RoundedCodes>("rounded_codes", "Rounds the output of a layer.");
  registry.add<Model, SoftmaxTwice>("softmax_twice", "Applies a softmax before the cross-entropy.");
}

}  // namespace trainer::gallery
