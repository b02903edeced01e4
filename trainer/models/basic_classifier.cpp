#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/models/problem.h"
#include "trainer/nn/embedders.h"
#include "trainer/nn/encoders.h"
#include "trainer/nn/feed_forward.h"

namespace trainer {
namespace {

class BasicClassifier final : public Model {
 public:
  struct Options {
    Place place;
    Spec<TextFieldEmbedder> text_field_embedder;
    std::optional<Spec<Seq2SeqEncoder>> seq2seq_encoder;
    Spec<Seq2VecEncoder> seq2vec_encoder;
    std::optional<FeedForward::Options> feedforward;
    std::optional<double> dropout;
    std::optional<int64_t> num_labels;
    std::string label_namespace = "labels";
    std::string name_space = "tokens";
    Problem::Options problem;

    void describe(Fields& field) {
      field("text_field_embedder", text_field_embedder, "Turns tokens into vectors.");
      field("seq2seq_encoder", seq2seq_encoder, "Contextualizes the token vectors.");
      field("feedforward", feedforward, "Layers between the text's vector and the classes' scores.");
      field("seq2vec_encoder", seq2vec_encoder, "Turns a text's vectors into one.");
      field("dropout", dropout, "Applied to the text's vector.").at_least(0).below(1);
      field("num_labels", num_labels, "The number of classes. By default, the number of labels in the data.")
          .at_least(1)
          .fits_int32();
      field("label_namespace", label_namespace, "Where the vocabulary keeps the labels.");
      field("namespace", name_space, "Where the vocabulary keeps the `tokens` that a prediction lists.");
      problem.describe(field);
    }

    void check() {
      problem.place = place;
      problem.check();
      if (problem.type() != ProblemType::regression || num_labels.value_or(1) == 1) return;
      place.report((place / "num_labels").diagnose(Code::conflicting_options, "a regression has one output"));
    }
  };

  BasicClassifier(const Options& options, const BuildContext& context)
      : words_(context.vocabulary.words(options.name_space)),
        dropout_(options.dropout.value_or(0)),
        embedder_(register_module("_text_field_embedder", options.text_field_embedder.build(context))) {
    Width width = embedder_->output_width();
    if (options.seq2seq_encoder) {
      seq2seq_encoder_ = register_module("_seq2seq_encoder", options.seq2seq_encoder->build(width, context));
      width = seq2seq_encoder_->output_width();
    }
    seq2vec_encoder_ = register_module("_seq2vec_encoder", options.seq2vec_encoder.build(width, context));
    width = seq2vec_encoder_->output_width();
    if (options.feedforward) {
      feedforward_ = register_module("_feedforward", std::make_shared<FeedForward>(*options.feedforward, width));
      width = feedforward_->output_width();
    }
    const std::vector<std::string> labels = labels_for(options, context);
    head_ = register_module("_classification_layer", torch::nn::Linear(width.size, std::ssize(labels)));
    problem_ = register_module(
        "problem", Problem::make(options.problem,
                                 {.labels = labels, .has_new_head = !context.restoring, .reports_macro_f1 = false}));
    for (const auto& metric : problem_->metrics()) register_metric(metric);
  }

  Output forward(const Batch& batch) override {
    const TextFeatures text = batch.text("tokens");
    const bool first_only = !seq2seq_encoder_ && seq2vec_encoder_->reads_first_token_only();
    const Packed embedded = first_only ? embedder_->forward_first(text) : embedder_->forward(text);
    const torch::Tensor encoded =
        seq2vec_encoder_->forward(seq2seq_encoder_ ? seq2seq_encoder_->forward(embedded) : embedded);
    const torch::Tensor kept = torch::dropout(encoded, dropout_, is_training());
    return problem_->forward(batch, head_->forward(feedforward_ ? feedforward_->forward(kept) : kept));
  }

  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override {
    std::vector<Json> rows = Model::decode(batch, output);
    for (Json& row : rows) problem_->add_answer(row);
    add_tokens(batch.text("tokens"), rows);
    return rows;
  }

 private:
  /// Classes past those of the vocabulary are named by their numbers.
  [[nodiscard]] static std::vector<std::string> labels_for(const Options& options, const BuildContext& context) {
    if (options.problem.type() == ProblemType::regression) return {"score"};
    std::vector<std::string> labels = context.vocabulary.words(options.label_namespace);
    if (labels.empty() && !options.num_labels) {
      throw Error((options.place / "label_namespace")
                      .diagnose(Code::input_mismatch,
                                fmt::format("the reader puts no labels into `{}`", options.label_namespace))
                      .with_help("where the labels are numbers, give `num_labels`, or `problem_type: 'regression'`; " +
                                 suggest(options.label_namespace, context.vocabulary.namespaces(), "namespaces")));
    }
    if (options.num_labels && *options.num_labels < std::ssize(labels)) {
      options.place.report(
          (options.place / "num_labels")
              .diagnose(Code::size_mismatch, fmt::format("`num_labels` is {}, but the data has {} labels",
                                                         *options.num_labels, labels.size()))
              .with_help("leave `num_labels` out"));
    }
    while (std::ssize(labels) < options.num_labels) labels.push_back(std::to_string(labels.size()));
    return labels;
  }

  /// Adds `token_ids`, and also `tokens` if the ids are a pretrained model's or come from `namespace`.
  void add_tokens(const TextFeatures& text, std::vector<Json>& rows) const {
    for (const auto& [key, features] : text) {
      const auto found = features.find(features.contains("tokens") ? "tokens" : "token_ids");
      if (found == features.end()) continue;
      const Ids& ids = found->second;
      const std::vector<std::string>& words = ids.words ? *ids.words : words_;
      auto row = rows.begin();
      ids.layout->for_each([&](size_t first, size_t length) {
        Json& prediction = *row++;
        prediction["token_ids"] = ids.on_host().subspan(first, length);
        if (ids.id_count != std::ssize(words)) return;
        Json& tokens = prediction["tokens"] = Json::array();
        for (const Json& id : prediction["token_ids"]) tokens.push_back(words[id.get<size_t>()]);
      });
      return;
    }
  }

  std::vector<std::string> words_;
  double dropout_;
  std::shared_ptr<TextFieldEmbedder> embedder_;
  std::shared_ptr<Seq2SeqEncoder> seq2seq_encoder_;
  std::shared_ptr<Seq2VecEncoder> seq2vec_encoder_;
  std::shared_ptr<FeedForward> feedforward_;
  Linear head_;
  std::shared_ptr<Problem> problem_;
};

}  // namespace

void register_basic_classifier(Registry& registry) {
  registry.add<Model, BasicClassifier>("basic_classifier", "Gives a whole text one label, several labels or a score.");
}

}  // namespace trainer
