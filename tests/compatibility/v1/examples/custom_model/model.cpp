#include <torch/nn/modules/linear.h>
#include <trainer/plugin.h>

namespace {

using namespace trainer;

/// Labels a text from the mean of its words' vectors, each scaled by a learned gate.
class GatedClassifier final : public Model {
 public:
  // Validation, `trainer describe` and the JSON Schema all come from this.
  struct Options {
    Spec<TextFieldEmbedder> text_field_embedder;
    double dropout = 0.1;

    void describe(Fields& field) {
      field("text_field_embedder", text_field_embedder, "Turns tokens into vectors.");
      field("dropout", dropout, "Applied before the head.").at_least(0).below(1);
    }
  };

  GatedClassifier(const Options& options, const BuildContext& context)
      : embedder_(register_module("embedder", options.text_field_embedder.build(context))),
        accuracy_(register_metric(std::make_shared<Accuracy>())),
        labels_(context.vocabulary.words("labels")),
        dropout_(options.dropout) {
    const int64_t width = embedder_->output_width().size;
    gate_ = register_module("gate", torch::nn::Linear(width, 1));
    head_ = register_module("head", torch::nn::Linear(width, std::ssize(labels_)));
  }

  Output forward(const Batch& batch) override {
    const Packed words = embedder_->forward(batch.text("tokens"));                                 // [tokens, width]
    const torch::Tensor texts = words.with(words.values * gate_(words.values).sigmoid()).means();  // [rows, width]
    const torch::Tensor logits = head_(torch::dropout(texts, dropout_, is_training()));

    Output output;
    output.tensors["probs"] = logits.softmax(1);
    if (batch.has("label")) {
      output.loss = torch::cross_entropy_loss(logits, batch.at("label").values);
      output.weight = static_cast<double>(batch.size());
      accuracy_->update(logits, batch.at("label").values);
    }
    return output;
  }

  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override {
    std::vector<Json> rows = Model::decode(batch, output);
    for (Json& row : rows) {
      const std::vector<double> probs = row["probs"];
      row["label"] = labels_.at(std::ranges::max_element(probs) - probs.begin());
    }
    return rows;
  }

 private:
  std::shared_ptr<TextFieldEmbedder> embedder_;
  torch::nn::Linear gate_ = nullptr;
  torch::nn::Linear head_ = nullptr;
  std::shared_ptr<Accuracy> accuracy_;
  std::vector<std::string> labels_;
  double dropout_;
};

}  // namespace

TRAINER_PLUGIN(registry) {
  registry.add<Model, GatedClassifier>("custom_model", "Labels a text from its gated words.");
}
