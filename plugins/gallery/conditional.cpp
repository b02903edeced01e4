// Models whose graph differs from batch to batch, and so from rank to rank.

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

class RoutedExperts final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    const auto [gate, choice] = torch::linear(text, router_).softmax(-1).max(-1);
    torch::Tensor mixed = text;
    for (int64_t index = 0; const Linear& expert : experts_) {
      const torch::Tensor rows = choice.eq(index++).nonzero().flatten();
      if (rows.numel() == 0) continue;
      mixed = mixed.index_add(0, rows,
                              expert->forward(text.index_select(0, rows)) * gate.index_select(0, rows).unsqueeze(1));
    }
    return classify(mixed, batch);
  }

 private:
  std::vector<Linear> experts_ = {add_linear("expert_0"), add_linear("expert_1"), add_linear("expert_2"),
                                  add_linear("expert_3")};
  torch::Tensor router_ = register_parameter("router", torch::randn({std::ssize(experts_), width()}));
};

class LayerDrop final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    torch::Tensor state = embed(batch);
    for (const Linear& layer : layers_) {
      if (!is_training() || torch::rand({}).item<double>() > 0.3) state = state + layer->forward(state).tanh();
    }
    return classify(state, batch);
  }

 private:
  std::vector<Linear> layers_ = {add_linear("layer_0"), add_linear("layer_1"), add_linear("layer_2")};
};

class RareHead final : public RareWordModel {
 public:
  RareHead(const Options& options, const BuildContext& context)
      : RareWordModel(options, context),
        rare_head_(register_module("rare_head", std::make_shared<PretrainedMlp>(Mlp::Options(), width()))) {}

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    return classify(has_rare_row(batch) ? text + rare_head_->forward(text) * rare_rows(batch) : text, batch);
  }

 private:
  /// It stands for a head from a checkpoint, so that the policy for pretrained parameters applies.
  struct PretrainedMlp final : Mlp {
    using Mlp::Mlp;
    [[nodiscard]] bool is_pretrained() const override { return true; }
  };

  std::shared_ptr<Mlp> rare_head_;
};

/// Only the first two classes are labelled. The mean over a batch with neither is NaN, and has the weight 0.
class IgnoredLabels final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    constexpr int64_t kIgnored = -100;
    Output output = classify(embed(batch), batch);
    if (!batch.has("label")) return output;
    const torch::Tensor labelled = batch.at("label").values < 2;
    output.loss = torch::cross_entropy_loss(output.tensors.at("logits"),
                                            torch::where(labelled, batch.at("label").values, kIgnored));
    output.weight = labelled.sum().item<double>();
    return output;
  }
};

/// Both heads run, but a batch has labels for one of the two tasks, which its first row picks.
class TwoHeads final : public TextModel {
 public:
  TwoHeads(const Options& options, const BuildContext& context)
      : TextModel(options, context), other_head_(add_linear("other_head", context.vocabulary.size("labels"))) {}

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    const torch::Tensor first = logits_of(text);
    const torch::Tensor second = other_head_->forward(text);
    const bool second_task = batch.has("label") && batch.at("label").values[0].item<int64_t>() % 2 == 1;
    return score(second_task ? second : first, batch);
  }

 private:
  Linear other_head_;
};

/// One layer runs several times, in two forward passes, and its weights enter the loss directly too.
class SharedLayer final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const auto view = [&] {
      return layer_->forward(layer_->forward(torch::dropout(embed(batch), 0.2, is_training())).tanh());
    };
    const torch::Tensor first = view();
    const torch::Tensor second = view();
    Output output = classify(first, batch);
    if (output.weight > 0) {
      output.loss = output.loss + torch::mse_loss(first, second) + 0.01 * layer_->weight.square().sum();
    }
    return output;
  }

 private:
  Linear layer_ = add_linear("layer");
};

}  // namespace

void register_conditional(Registry& registry) {
  registry.add<Model, RoutedExperts>("routed_experts", "Sends each row to one of four experts.");
  registry.add<Model, LayerDrop>("layer_drop", "Skips layers at random.");
  registry.add<Model, RareHead>("rare_head", "Has a head that few rows use.");
  registry.add<Model, IgnoredLabels>("ignored_labels", "Gets batches without any label.");
  registry.add<Model, TwoHeads>("two_heads", "Runs two heads, and has labels for one at a time.");
  registry.add<Model, SharedLayer>("shared_layer", "Uses one layer many times.");
}

}  // namespace trainer::gallery
