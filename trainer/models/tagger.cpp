#include "trainer/models/tagger.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/nn/layers.h"
#include "trainer/text/unicode.h"
#include "trainer/text/word_offsets.h"

namespace trainer {
namespace {

class SimpleTagger final : public Tagger {
 public:
  SimpleTagger(const Options& options, const BuildContext& context)
      : Tagger(options, context), head_(add_head(encoder().output_width())) {}

  Output forward(const Batch& batch) override {
    const Packed states = encoder().forward(embedder().forward(batch.text("tokens")));
    const Packed logits = states.with(head_->forward(states.values));
    Output output = greedy_output(batch, logits);
    if (!batch.has("tags")) return output;
    const Ids& gold = batch.at("tags");
    // The mean over each sentence's tokens, and then over the sentences.
    output.weight = static_cast<double>(batch.size() - std::ranges::count(logits.layout->lengths, 0));
    output.loss =
        logits.with(torch::cross_entropy_loss(logits.values, gold.values, {}, at::Reduction::None)).means().sum() /
        output.weight;
    return output;
  }

 private:
  Linear head_;
};

Json entities_of(const std::vector<TaggedSpan>& spans, const std::vector<std::string>& words, const std::string& text) {
  const std::u32string characters = unicode::decode(text);
  const std::vector<CharacterSpan> offsets = locate_words(words, characters);
  Json entities = Json::array();
  for (const auto& [type, first, last] : spans) {
    const size_t start = offsets[first].start;
    const size_t end = offsets[last].end;
    entities.push_back({{"label", type},
                        {"start", start},
                        {"end", end},
                        {"text", unicode::encode(characters.substr(start, end - start))}});
  }
  return entities;
}

}  // namespace

std::optional<TagScheme> scheme_of_tags(const std::vector<std::string>& tags) {
  for (const char* name : {"BIO", "BIOUL"}) {
    TagScheme scheme(name);
    if (std::ranges::all_of(tags, [&](const std::string& tag) { return scheme.has(tag); })) return scheme;
  }
  return std::nullopt;
}

void Tagger::Options::describe(Fields& field) {
  field("text_field_embedder", text_field_embedder, "Turns tokens into vectors.");
  field("encoder", encoder, "Contextualizes the token vectors.");
  field("label_namespace", label_namespace, "Where the vocabulary keeps the tags.");
  describe_metrics(field);
}

void Tagger::Scoring::describe_metrics(Fields& field) {
  field("label_encoding", label_encoding, "The tagging scheme, by which tags mark spans.").one_of(TagScheme::names());
  field("calculate_span_f1", calculate_span_f1,
        "Adds `f1-measure-overall`, precision and recall. On by default if `label_encoding` is set.");
  field("verbose_metrics", verbose_metrics, "Adds scores for each type of span, or else for each tag.");
}

void Tagger::Scoring::check_has_encoding(const char* key, std::optional<bool> wanted) const {
  if (wanted != true || (place / "label_encoding").given()) return;
  place.report((place / key).diagnose(Code::missing_key, fmt::format("`{}` needs `label_encoding`", key)));
}

Tagger::Tagger(const Options& options, const BuildContext& context)
    : embedder_(register_module("text_field_embedder", options.text_field_embedder.build(context))),
      encoder_(register_module("encoder", options.encoder.build(embedder_->output_width(), context))) {
  set_up_metrics(context.vocabulary.words(options.label_namespace), options, context);
}

void Tagger::set_up_metrics(std::vector<std::string> tags, const Scoring& options, const BuildContext& context) {
  tags_ = std::move(tags);
  scheme_ = options.label_encoding ? TagScheme(*options.label_encoding) : scheme_of_tags(tags_);
  accuracy_ = register_metric(std::make_shared<Accuracy>());
  top_three_ = register_metric(std::make_shared<Accuracy>("accuracy3", 3));
  check_tags(options, context);
  if (options.label_encoding && options.calculate_span_f1 != false) {
    spans_ =
        register_metric(std::make_shared<SpanF1>(TagScheme(*options.label_encoding), tags_, options.verbose_metrics));
  } else if (options.verbose_metrics) {
    by_tag_ = register_metric(std::make_shared<LabelF1>(LabelF1::Options{options.label_namespace}, context.vocabulary));
  }
}

void Tagger::check_tags(const Scoring& options, const BuildContext& context) const {
  if (tags_.empty()) {
    throw Error(
        (options.place / "label_namespace")
            .diagnose(Code::input_mismatch, fmt::format("the reader puts no tags into `{}`", options.label_namespace))
            .with_help(suggest(options.label_namespace, context.vocabulary.namespaces(), "namespaces")));
  }
  if (!options.label_encoding) return;
  const TagScheme scheme(*options.label_encoding);
  const Place place = options.place / "label_encoding";
  std::vector<std::string> unknown = tags_;
  std::erase_if(unknown, [&](const std::string& tag) { return scheme.has(tag); });
  const auto ends_span = [](const std::string& tag) { return tag.starts_with('L') || tag.starts_with('U'); };
  if (!unknown.empty()) {
    place.report(place.diagnose(Code::input_mismatch, fmt::format("the data has {}, which {} does not have",
                                                                  quote_all(unknown, 4), scheme.name())));
  } else if (scheme.name() == "BIOUL" && tags_.size() > 1 && std::ranges::none_of(tags_, ends_span)) {
    place.report(place.diagnose(Code::input_mismatch, "the data has no `L` or `U` tags, so in BIOUL it has no spans")
                     .with_help("give the reader `convert_to_coding_scheme: 'BIOUL'`"));
  }
}

Linear Tagger::add_head(const Width& input) {
  return add_layer<torch::nn::LinearImpl>(*this, "tag_projection_layer._module", input.size, std::ssize(tags_));
}

const Ids& Tagger::gold_tags(const Batch& batch, const Packed& logits) const {
  const Ids& gold = batch.at("tags");
  if (gold.layout->lengths == logits.layout->lengths) return gold;
  throw Error(
      embedder_place()
          .diagnose(Code::input_mismatch, "the embedder does not give one vector for each tag")
          .with_help(
              "use `pretrained_transformer_mismatched` for a transformer, and no `start_tokens` or `end_tokens`"));
}

Output Tagger::greedy_output(const Batch& batch, const Packed& logits) const {
  const torch::Tensor best = logits.values.detach().argmax(1);
  Output output;
  output.tensors = {{"logits", logits.values}, {"class_probabilities", logits.values.softmax(1)}, {"tags", best}};
  if (batch.has("tags")) update_metrics(logits.values, best, gold_tags(batch, logits));
  return output;
}

void Tagger::update_metrics(const torch::Tensor& ranking, const torch::Tensor& predicted, const Ids& gold) const {
  accuracy_->update(ranking, gold.values);
  top_three_->update(ranking, gold.values);
  if (!spans_ && !by_tag_) return;
  const torch::Tensor host = predicted.cpu();
  const std::span ids(host.const_data_ptr<int64_t>(), gold.on_host().size());
  if (by_tag_) by_tag_->update(ids, gold.on_host());
  if (!spans_) return;
  gold.layout->for_each([&](size_t first, size_t length) {
    spans_->update(ids.subspan(first, length), gold.on_host().subspan(first, length));
  });
}

Json Tagger::names_of(const Json& ids) const {
  Json names = Json::array();
  for (const Json& id : ids) names.push_back(tags_.at(id.get<size_t>()));
  return names;
}

std::vector<Json> Tagger::decode(const Batch& batch, const Output& output) const {
  const auto words = batch.verbatim("words");
  int64_t count = 0;
  for (const auto& sentence : words) count += std::ssize(sentence);
  if (count != output.tensors.at("tags").size(0)) {
    throw Error(embedder_place().diagnose(Code::input_mismatch, "the embedder does not give one vector for each word"));
  }
  const auto texts = batch.has("text") ? batch.verbatim("text") : words;
  std::vector<Json> rows;
  for (int64_t first = 0; const auto& sentence : words) {
    Json& row = rows.emplace_back(Json{{"words", sentence}});
    for (const auto& [name, tensor] : output.tensors) {
      row[name] = json_of(tensor.narrow(0, first, std::ssize(sentence)));
    }
    row["tags"] = names_of(row["tags"]);
    if (scheme_) {
      row["entities"] = entities_of(scheme_->spans(row["tags"]), sentence, join(texts[rows.size() - 1], " "));
    }
    first += std::ssize(sentence);
  }
  return rows;
}

void register_simple_tagger(Registry& registry) {
  registry.add<Model, SimpleTagger>("simple_tagger", "Gives each token its most likely tag.");
}

}  // namespace trainer
