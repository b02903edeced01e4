#include <torch/nn/modules/linear.h>

#include <format>

#include "registry/wording.h"
#include "trainer/metrics/accuracy.h"
#include "trainer/models/model.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/seq2vec_encoder.h"

namespace trainer {
namespace {

class BasicClassifier final : public Model {
 public:
  struct Options {
    Place place;
    Spec<TextFieldEmbedder> text_field_embedder;
    Spec<Seq2VecEncoder> seq2vec_encoder;
    std::optional<double> dropout;
    std::optional<int64_t> num_labels;
    std::string label_namespace = "labels";
    std::string name_space = "tokens";

    void describe(Fields& field) {
      field("text_field_embedder", text_field_embedder, "Turns tokens into vectors.");
      field("seq2vec_encoder", seq2vec_encoder, "Turns a text's vectors into one.");
      field("dropout", dropout, "Applied before the last layer.").at_least(0).below(1);
      field("num_labels", num_labels, "The number of classes. By default, that of the labels in the data.").at_least(1);
      field("label_namespace", label_namespace, "Where the vocabulary keeps the labels.");
      field("namespace", name_space, "Where the vocabulary keeps the `tokens` that a prediction lists.");
    }
  };

  BasicClassifier(const Options& options, const BuildContext& context)
      : labels_(context.vocabulary.words(options.label_namespace)),
        words_(context.vocabulary.words(options.name_space)),
        dropout_(options.dropout.value_or(0)),
        embedder_(register_module("_text_field_embedder", options.text_field_embedder.build(context))),
        encoder_(
            register_module("_seq2vec_encoder", options.seq2vec_encoder.build(embedder_->output_width(), context))),
        head_(register_module("_classification_layer",
                              torch::nn::Linear(encoder_->output_width().size, class_count(options, context)))),
        accuracy_(register_metric(std::make_shared<Accuracy>())) {}

  Output forward(const Batch& batch) override {
    const torch::Tensor encoded = encoder_->forward(embedder_->forward(batch.text("tokens")));
    const torch::Tensor logits = head_->forward(torch::dropout(encoded, dropout_, is_training()));
    Output output;
    output.tensors = {{"logits", logits}, {"probs", logits.softmax(-1)}};
    if (batch.has("label")) {
      const torch::Tensor& labels = batch.at("label").values;
      output.loss = torch::cross_entropy_loss(logits, labels);
      output.weight = static_cast<double>(batch.size());
      accuracy_->update(logits, labels);
    }
    return output;
  }

  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override {
    std::vector<Json> rows = Model::decode(batch, output);
    const torch::Tensor best = output.tensors.at("logits").argmax(-1).cpu();
    for (int64_t i = 0; Json& row : rows) {
      const auto label = static_cast<size_t>(best[i++].item<int64_t>());
      row["label"] = label < labels_.size() ? labels_[label] : std::to_string(label);
    }
    add_tokens(batch.text("tokens").begin()->second.begin()->second, rows);
    return rows;
  }

 private:
  [[nodiscard]] int64_t class_count(const Options& options, const BuildContext& context) const {
    if (labels_.empty() && !options.num_labels) {
      throw Error((options.place / "label_namespace")
                      .diagnose(Code::input_mismatch,
                                std::format("the reader puts no labels into `{}`", options.label_namespace))
                      .with_help(suggest(options.label_namespace, context.vocabulary.namespaces(), "namespaces")));
    }
    if (options.num_labels && *options.num_labels < std::ssize(labels_)) {
      options.place.report(
          (options.place / "num_labels")
              .diagnose(Code::size_mismatch, std::format("`num_labels` is {}, but the data has {} labels",
                                                         *options.num_labels, labels_.size()))
              .with_help("leave `num_labels` out"));
    }
    return options.num_labels.value_or(std::ssize(labels_));
  }

  /// The words come only if `namespace` is the one that the ids are from.
  void add_tokens(const Ids& ids, std::vector<Json>& rows) const {
    const torch::Tensor values = ids.values.cpu();
    const auto* next = values.const_data_ptr<int64_t>();
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::vector<size_t> row(next, next + ids.layout->lengths[i]);
      next += row.size();
      rows[i]["token_ids"] = row;
      if (ids.id_count != std::ssize(words_)) continue;
      Json& tokens = rows[i]["tokens"] = Json::array();
      for (const size_t id : row) tokens.push_back(words_[id]);
    }
  }

  std::vector<std::string> labels_;
  std::vector<std::string> words_;
  double dropout_;
  std::shared_ptr<TextFieldEmbedder> embedder_;
  std::shared_ptr<Seq2VecEncoder> encoder_;
  std::shared_ptr<torch::nn::LinearImpl> head_;
  std::shared_ptr<Accuracy> accuracy_;
};

}  // namespace

void register_models(Registry& registry) {
  registry.add<Model, BasicClassifier>("basic_classifier", "Gives a whole text one label.");
}

}  // namespace trainer
