#include "edits.h"
#include "pair_features.h"
#include "rewrite.h"
#include "text_scores.h"
#include "unet.h"

namespace trainer::rewrite {
namespace {

class TextMetric final : public SummingMetric<> {
 public:
  void update(Phrase current, Phrase prediction, Phrase target) {
    for (const auto& [name, value] : totals_of(current, prediction, target)) add(name, value);
  }

  /// Records a batch that was not scored. The epoch then reports no scores, rather than zeros.
  void skip() { add("passed_over", 1); }

  [[nodiscard]] Scores scores() const override {
    return sum("passed_over") > 0 ? Scores() : text_scores(state().get<Totals>());
  }
};

/// The words of a batch's rows.
struct Dialogues {
  std::vector<Sentence> contexts;
  std::vector<Sentence> currents;

  explicit Dialogues(const Batch& batch) : contexts(batch.verbatim("context")), currents(batch.verbatim("current")) {}

  [[nodiscard]] Shapes shapes() const {
    Shapes shapes;
    for (size_t i = 0; i < contexts.size(); ++i) {
      shapes.push_back({std::ssize(contexts[i]), std::ssize(currents[i]) + 1});
    }
    return shapes;
  }
};

class RewriteModel final : public Model {
 public:
  struct Options {
    Spec<TextFieldEmbedder> word_embedder;
    Spec<Seq2SeqEncoder> text_encoder;
    double inp_drop_rate = 0.2;
    double out_drop_rate = 0.2;
    int64_t feature_sel = PairFeatures::kAll;
    int64_t unet_down_channel = 256;
    std::array<double, 3> loss_weights = {0.2, 0.4, 0.4};
    std::string super_mode = "before";
    std::string edit_order = "by_column";
    bool enable_training_log = false;
    std::string backbone = "unet";

    void describe(Fields& field) {
      field("word_embedder", word_embedder, "Has one token embedder: `bert` with `use_bert`, or else `tokens`.");
      field("text_encoder", text_encoder, "Contextualizes the token vectors.");
      field("inp_drop_rate", inp_drop_rate, "Dropout before the encoder, with one mask a sequence.")
          .at_least(0)
          .below(1);
      field("out_drop_rate", out_drop_rate, "Dropout after the encoder, with one mask a sequence.")
          .at_least(0)
          .below(1);
      field("feature_sel", feature_sel,
            "How two tokens are compared, as a sum: 64 product, 32 dot, 16 cosine, 8 dot and 4 cosine of the "
            "embeddings, 2 linear, 1 bilinear.")
          .at_least(1)
          .at_most(PairFeatures::kAll);
      field("unet_down_channel", unet_down_channel, "The channels of the U-Net's first block.")
          .at_least(2)
          .fits_int32();
      field("loss_weights", loss_weights, "The class weights of the loss: no edit, replace and insert.")
          .above(0)
          .fits_float32();
      field("super_mode", super_mode, "On which side of a token insertions are marked. The reader's must be the same.")
          .one_of(super_mode_names());
      field("edit_order", edit_order, "`published` garbles some sentences, and is for comparing with published scores.")
          .one_of({"by_column", "published"});
      field("enable_training_log", enable_training_log, "Computes the text metrics on training batches too.");
      field("backbone", backbone, "The network that labels the cells.").one_of({"unet"});
    }
  };

  RewriteModel(const Options& options, const BuildContext& context)
      : options_(options),
        mode_(super_mode_named(options.super_mode)),
        embedder_(register_module("word_embedder", options.word_embedder.build(context))),
        encoder_(register_module("text_encoder", options.text_encoder.build(embedder_->output_width(), context))),
        features_(register_module("pair_features",
                                  std::make_shared<PairFeatures>(options.feature_sel, encoder_->output_width().size))),
        unet_(register_module(
            "unet", std::make_shared<UNet>(features_->channels(), options.unet_down_channel, class_count(mode_)))),
        metric_(register_metric(std::make_shared<TextMetric>())),
        class_weights_(options.loss_weights.begin(), options.loss_weights.end()) {
    class_weights_.resize(static_cast<size_t>(class_count(mode_)), options.loss_weights.back());
  }

  /// The output's "logits" are [cells, classes].
  Output forward(const Batch& batch) override {
    const Dialogues dialogues(batch);
    const Shapes shapes = dialogues.shapes();
    const Packed embeddings = drop_features(embed_words(batch.text("tokens")), options_.inp_drop_rate);
    const Packed states = drop_features(encoder_->forward(embeddings), options_.out_drop_rate);
    const torch::Tensor logits = unet_->forward(features_->forward(embeddings.values, states.values, shapes), shapes);
    Output output;
    output.tensors["logits"] = logits;
    if (!batch.has("grid")) return output;

    const Ids& grid = batch.at("grid");
    const torch::Tensor weights = send_to(logits.device(), torch::tensor(class_weights_, logits.scalar_type()));
    output.loss = torch::cross_entropy_loss(logits, grid.values, weights);
    for (const int64_t label : grid.on_host()) output.weight += class_weights_.at(static_cast<size_t>(label));
    if (is_training() && !options_.enable_training_log) {
      metric_->skip();
      return output;
    }
    const std::vector<Sentence> targets = batch.verbatim("target");
    const std::vector<Sentence> predictions = rewritten(dialogues, logits);
    for (size_t i = 0; i < targets.size(); ++i) metric_->update(dialogues.currents[i], predictions[i], targets[i]);
    return output;
  }

  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override {
    std::vector<Json> rows;
    for (const Sentence& sentence : rewritten(Dialogues(batch), output.tensors.at("logits"))) {
      rows.emplace_back(Json::object())["predicted_tokens"] = join(sentence, " ");
    }
    return rows;
  }

 private:
  /// Where the embedder gives a vector for each word piece, each word takes that of its last piece.
  [[nodiscard]] Packed embed_words(const TextFeatures& text) const {
    Packed vectors = embedder_->forward(text);
    if (!text.contains(kBertKey)) return vectors;
    const Ids& counts = text.at(kBertKey).at("piece_counts");
    return vectors.layout->lengths == counts.layout->lengths ? vectors : pool_pieces(vectors, counts, Pooling::last);
  }

  /// Variational dropout: all tokens of a sequence share one mask.
  [[nodiscard]] Packed drop_features(const Packed& tokens, double rate) const {
    if (!is_training() || rate == 0) return tokens;
    const torch::Tensor ones = tokens.values.new_ones({tokens.layout->size(), tokens.values.size(1)});
    return tokens.with(tokens.values * torch::dropout(ones, rate, true).index_select(0, tokens.layout->sequences));
  }

  [[nodiscard]] std::vector<Sentence> rewritten(const Dialogues& dialogues, const torch::Tensor& logits) const {
    const torch::Tensor best = logits.detach().argmax(1).to(torch::kCPU, torch::kInt32);
    std::span labels(best.const_data_ptr<int32_t>(), static_cast<size_t>(best.numel()));
    const EditOrder order = options_.edit_order == "published" ? EditOrder::published : EditOrder::by_column;
    std::vector<Sentence> sentences;
    for (size_t i = 0; i < dialogues.contexts.size(); ++i) {
      Grid grid(dialogues.contexts[i], dialogues.currents[i]);
      std::ranges::copy(labels.first(grid.cells.size()), grid.cells.begin());
      labels = labels.subspan(grid.cells.size());
      sentences.push_back(apply_edits(std::move(grid), dialogues.contexts[i], dialogues.currents[i], mode_, order));
    }
    return sentences;
  }

  Options options_;
  SuperMode mode_;
  std::shared_ptr<TextFieldEmbedder> embedder_;
  std::shared_ptr<Seq2SeqEncoder> encoder_;
  std::shared_ptr<PairFeatures> features_;
  std::shared_ptr<UNet> unet_;
  std::shared_ptr<TextMetric> metric_;
  std::vector<double> class_weights_;
};

}  // namespace

void register_model(Registry& registry) {
  registry.add<Model, RewriteModel>(
      "rewrite", "Rewrites a dialogue's last turn to be self-contained, by copying words from earlier turns.");
}

}  // namespace trainer::rewrite
