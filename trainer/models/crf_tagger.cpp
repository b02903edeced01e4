
#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/kernels/dropout.h"
#include "trainer/models/tagger.h"
#include "trainer/nn/crf.h"

namespace trainer {
namespace {

class CrfTagger final : public Tagger {
 public:
  struct Options {
    Place place;
    Tagger::Options tagger;
    std::optional<FeedForward::Options> feedforward;
    std::optional<double> dropout;
    bool include_start_end_transitions = true;
    std::optional<bool> constrain_crf_decoding;
    int64_t top_k = 1;
    bool ignore_loss_on_o_tags = false;
    std::map<std::string, double> label_weights;
    std::optional<std::string> weight_strategy;

    void describe(Fields& field) {
      tagger.describe(field);
      field("feedforward", feedforward, "Layers between the encoder and the tags' scores.");
      field("dropout", dropout, "Applied before and after the encoder.").at_least(0).below(1);
      field("include_start_end_transitions", include_start_end_transitions,
            "Learns scores for the first and the last tag.");
      field("constrain_crf_decoding", constrain_crf_decoding,
            "Predicts only well-formed tag sequences. On by default if `label_encoding` is set.");
      field("top_k", top_k, "Above 1, a prediction has this many paths in `top_k_tags`.")
          .at_least(1)
          .at_most(1000)
          .fits_int32();
      field("ignore_loss_on_o_tags", ignore_loss_on_o_tags, "Masks the tokens tagged `O` in the loss.");
      field("label_weights", label_weights, "Maps a tag to its weight in the loss. Other tags have weight 1.")
          .fits_float32();
      field("weight_strategy", weight_strategy, "The scores that `label_weights` scale. By default, `emission`.")
          .one_of({"emission", "emission_transition", "lannoy"});
    }

    void check() {
      tagger.place = place;
      tagger.check();
      tagger.check_has_encoding("constrain_crf_decoding", constrain_crf_decoding);
      if (!weight_strategy || (place / "label_weights").given()) return;
      place.report((place / "weight_strategy").diagnose(Code::missing_key, "`weight_strategy` needs `label_weights`"));
    }
  };

  CrfTagger(const Options& options, const BuildContext& context)
      : Tagger(options.tagger, context),
        dropout_(options.dropout.value_or(0)),
        top_k_(static_cast<size_t>(options.top_k)) {
    if (options.feedforward) {
      feedforward_ = register_module("_feedforward",
                                     std::make_shared<FeedForward>(*options.feedforward, encoder().output_width()));
    }
    head_ = add_head(feedforward_ ? feedforward_->output_width() : encoder().output_width());
    crf_ = register_module("crf", std::make_shared<Crf>(settings_of(options)));
    if (options.ignore_loss_on_o_tags) ignored_tag_ = id_of("O", options.place / "ignore_loss_on_o_tags");
  }

  Output forward(const Batch& batch) override {
    const auto drop = [&](const Packed& x) { return x.with(drop_out(x.values, dropout_, is_training())); };
    const Packed states = drop(encoder().forward(drop(embedder().forward(batch.text("tokens")))));
    const Packed logits =
        states.with(head_->forward(feedforward_ ? feedforward_->forward(states.values) : states.values));
    std::vector<int64_t> path;
    for (const auto& best : crf_->decode(logits)) std::ranges::copy(best.front().tags, std::back_inserter(path));
    const torch::Tensor predicted = index_tensor(path, torch::kCPU);
    Output output;
    output.tensors = {{"logits", logits.values}, {"tags", predicted}};
    if (!batch.has("tags")) return output;
    const Ids& gold = gold_tags(batch, logits);
    output.loss = crf_->loss(logits, gold.values, ignored_tag_ ? gold.values.ne(*ignored_tag_) : torch::Tensor());
    output.weight = 1;
    // For the accuracies, the Viterbi tag ranks first, and the others follow by their logits.
    update_metrics(logits.values.detach().scatter(1, send_to(gold.values.device(), predicted).unsqueeze(1), INFINITY),
                   predicted, gold);
    return output;
  }

  [[nodiscard]] std::vector<Json> decode(const Batch& batch, const Output& output) const override {
    std::vector<Json> rows = Tagger::decode(batch, output);
    if (top_k_ == 1) return rows;
    std::vector<int64_t> lengths;
    for (const Json& row : rows) lengths.push_back(std::ssize(row["words"]));
    const auto paths =
        crf_->decode({output.tensors.at("logits"), std::make_shared<const Layout>(lengths, torch::kCPU)}, top_k_);
    for (size_t i = 0; i < rows.size(); ++i) {
      for (const ScoredPath& path : paths[i]) {
        rows[i]["top_k_tags"].push_back({{"tags", names_of(path.tags)}, {"score", path.score}});
      }
    }
    return rows;
  }

 private:
  [[nodiscard]] int64_t id_of(const std::string& tag, const Place& place) const {
    const auto found = std::ranges::find(tags(), tag);
    if (found != tags().end()) return found - tags().begin();
    throw Error(place.diagnose(Code::input_mismatch, fmt::format("the data has no tag `{}`", tag))
                    .with_help(suggest(tag, tags(), "tags")));
  }

  [[nodiscard]] Crf::Settings settings_of(const Options& options) const {
    Crf::Settings settings{.tags = tags(), .with_boundaries = options.include_start_end_transitions};
    if (const auto& encoding = options.tagger.label_encoding; encoding && options.constrain_crf_decoding != false) {
      settings.constraints = TagScheme(*encoding);
    }
    for (const auto& [tag, weight] : options.label_weights) {
      settings.weights.resize(tags().size(), 1);
      settings.weights[static_cast<size_t>(id_of(tag, options.place / "label_weights" / tag))] = weight;
    }
    if (options.weight_strategy == "emission_transition") settings.weighting = Crf::Weighting::emission_transition;
    if (options.weight_strategy == "lannoy") settings.weighting = Crf::Weighting::lannoy;
    return settings;
  }

  double dropout_;
  size_t top_k_;
  std::optional<int64_t> ignored_tag_;
  std::shared_ptr<FeedForward> feedforward_;
  Linear head_;
  std::shared_ptr<Crf> crf_;
};

}  // namespace

void register_crf_tagger(Registry& registry) {
  registry.add<Model, CrfTagger>("crf_tagger",
                                 "Gives a sentence its most likely tags, with a conditional random field.");
}

}  // namespace trainer
