// Models with state beside their weights: buffers, metrics, and what is trainable.

#include <torch/nn/modules/batchnorm.h>

#include <algorithm>

#include "plugins/gallery/gallery.h"
#include "plugins/gallery/text_model.h"

namespace trainer::gallery {
namespace {

/// The range, over all ranks, of each rank's last value.
class SpreadOverRanks final : public Metric {
 public:
  void set(double value) { values_ = {value}; }

  [[nodiscard]] Scores scores() const override {
    return {{"buffer_spread", values_.empty() ? 0 : std::ranges::max(values_) - std::ranges::min(values_)}};
  }
  [[nodiscard]] Json state() const override { return values_; }
  void merge(const Json& state) override { values_.insert(values_.end(), state.begin(), state.end()); }
  void clear() override { values_.clear(); }

 private:
  std::vector<double> values_;
};

class BatchNormTwice final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    spread_->set(norm_->running_mean.sum().item<double>());
    const auto view = [&] { return norm_->forward(torch::dropout(embed(batch), 0.2, is_training())); };
    const torch::Tensor first = view();
    return classify((first + view()) / 2, batch);
  }

 private:
  std::shared_ptr<torch::nn::BatchNorm1dImpl> norm_ = register_module("norm", torch::nn::BatchNorm1d(width()));
  std::shared_ptr<SpreadOverRanks> spread_ = register_metric(std::make_shared<SpreadOverRanks>());
};

/// The first epoch trains the embedder, and the later ones the encoder in its place.
class LateUnfreeze final : public TextModel {
 public:
  LateUnfreeze(const Options& options, const BuildContext& context) : TextModel(options, context) {
    train_encoder(false);
  }

  void begin_epoch(int64_t epoch) override { train_encoder(epoch > 0); }
  Output forward(const Batch& batch) override { return classify(encoder_->forward(embed(batch)), batch); }

 private:
  void train_encoder(bool wanted) const {
    for (const torch::Tensor& parameter : encoder_->parameters()) parameter.set_requires_grad(wanted);
    for (const torch::Tensor& parameter : embedder().parameters()) parameter.set_requires_grad(!wanted);
  }

  Linear encoder_ = add_linear("encoder");
};

/// The mean recall of the labels that were seen. Its state has a key for each, so the ranks' keys can differ.
class MacroRecall final : public Metric {
 public:
  void update(const torch::Tensor& logits, const torch::Tensor& labels) {
    const torch::Tensor hits = logits.argmax(-1).eq(labels);
    for (int64_t row = 0; row < labels.size(0); ++row) add(labels[row].item<int64_t>(), {hits[row].item<double>(), 1});
  }

  [[nodiscard]] Scores scores() const override {
    double recall = 0;
    for (const auto& [label, counts] : counts_) recall += counts[0] / counts[1] / static_cast<double>(counts_.size());
    return {{"macro_recall", recall}};
  }
  [[nodiscard]] Json state() const override { return counts_; }
  void merge(const Json& state) override {
    for (const Json& entry : state) add(entry[0], entry[1]);
  }
  void clear() override { counts_.clear(); }

 private:
  using Counts = std::array<double, 2>;  ///< Hits and rows.

  void add(int64_t label, const Counts& more) {
    counts_[label] = {counts_[label][0] + more[0], counts_[label][1] + more[1]};
  }

  std::map<int64_t, Counts> counts_;
};

class UnevenMetrics final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    Output output = classify(embed(batch), batch);
    if (batch.has("label")) recall_->update(output.tensors.at("logits"), batch.at("label").values);
    return output;
  }

 private:
  std::shared_ptr<MacroRecall> recall_ = register_metric(std::make_shared<MacroRecall>());
};

/// Keeps a running mean in a parameter, so each rank moves it towards its own rows.
class DriftingCentroid final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    if (is_training()) centroid_.lerp_(text.detach().mean(0), 0.1);
    return classify(text - centroid_, batch);
  }

 private:
  torch::Tensor centroid_ = register_parameter("centroid", torch::zeros({width()}), /*requires_grad=*/false);
};

/// The same for a few rows, which the probe does not see.
class RareDrift final : public RareWordModel {
 public:
  using RareWordModel::RareWordModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    if (is_training() && has_rare_row(batch)) centroid_.lerp_(text.detach().mean(0), 0.1);
    return classify(text - centroid_, batch);
  }

 private:
  torch::Tensor centroid_ = register_parameter("centroid", torch::zeros({width()}), /*requires_grad=*/false);
};

/// Learns to match a moving average of itself, as in BYOL and Mean Teacher.
template <bool kMovesInForward>
class MovingTarget final : public TextModel {
 public:
  MovingTarget(const Options& options, const BuildContext& context) : TextModel(options, context) {
    for (const torch::Tensor& parameter : target_->parameters()) parameter.set_requires_grad(false);
  }

  Output forward(const Batch& batch) override {
    if (kMovesInForward && is_training()) move_target();
    const torch::Tensor text = embed(batch);
    const torch::Tensor learned = online_->forward(text);
    Output output = classify(learned, batch);
    if (output.weight > 0) output.loss = output.loss + torch::mse_loss(learned, target_->forward(text.detach()));
    return output;
  }

  void after_update(int64_t /*step*/) override {
    if (!kMovesInForward) move_target();
  }

 private:
  void move_target() const {
    target_->weight.lerp_(online_->weight.detach(), 0.1);
    target_->bias.lerp_(online_->bias.detach(), 0.1);
  }

  Linear online_ = add_linear("online");
  Linear target_ = add_linear("target");
};

/// Sizes a layer by the rank's own shard of the data.
class ShardSizes final : public TextModel {
 public:
  using TextModel::TextModel;

  Output forward(const Batch& batch) override {
    const torch::Tensor text = embed(batch);
    return classify(text + torch::linear(text, topics_).softmax(-1).matmul(topics_), batch);
  }

 private:
  static int64_t topics_in_shard() { return 10 + std::stoll(environment_variable("RANK").value_or("0")); }

  torch::Tensor topics_ = register_parameter("topics", torch::randn({topics_in_shard(), width()}));
};

}  // namespace

void register_state(Registry& registry) {
  registry.add<Model, BatchNormTwice>("batchnorm_twice", "Runs batch normalization twice before one backward pass.");
  registry.add<Model, LateUnfreeze>("late_unfreeze", "Changes what is trainable after the first epoch.");
  registry.add<Model, UnevenMetrics>("uneven_metrics", "Has a metric whose keys depend on the rows.");
  registry.add<Model, DriftingCentroid>("drifting_centroid", "Writes to a parameter in its forward pass.");
  registry.add<Model, RareDrift>("rare_drift", "Writes to a parameter for a few rows.");
  registry.add<Model, MovingTarget<true>>("moving_target", "Updates a target network in its forward pass.");
  registry.add<Model, MovingTarget<false>>("exact_target", "Updates a target network after each optimizer step.");
  registry.add<Model, ShardSizes>("shard_sizes", "Has another shape on each rank.");
}

}  // namespace trainer::gallery
