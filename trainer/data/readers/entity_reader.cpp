#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/readers/entity_spans.h"
#include "trainer/data/readers/table.h"
#include "trainer/data/readers/tagging_reader.h"
#include "trainer/text/tag_scheme.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

/// Gives the features of a `TaggingReader`.
class EntityReader final : public StreamReader {
 public:
  struct Options {
    IndexerOptions indexers;
    std::string text_key = "text";
    std::optional<std::string> label_key;

    void describe(Fields& field) {
      indexers.describe(field);
      field("text_key", text_key, "The name of the text, or of a list of its words.");
      field(
          "label_key", label_key,
          "The name of the entities, or of a tag for each word. By default `entities`, `spans`, `label` or `labels`.");
    }
  };

  EntityReader(const Options& options, PretrainedStore& pretrained)
      : text_key_{{options.text_key}, "text_key"},
        label_key_{options.label_key ? std::vector{*options.label_key} : usual_entity_keys(), "label_key"},
        indexers_(options.indexers.build(pretrained)) {}

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    reading.predicting() ? parse_texts(stream, reading) : parse_annotations(stream, reading);
  }

 private:
  void parse_texts(TextStream& stream, Reading& reading) const {
    RecordKey key = text_key_;
    for (const char* other : {"sentence", "text"}) {
      if (other != key.names.front()) key.names.emplace_back(other);
    }
    const auto add = [&](const std::string& text, int line) {
      reading.add(line, [&] { return sentence_instance(split_for_entities(text), indexers_, text); });
    };
    if (!looks_like_json(stream) && is_named_as_table(stream.name())) {
      read_table(stream, {key}, {}, reading, [&](const auto& values, int line) { add(values.front(), line); });
      return;
    }
    for_each_json_row(stream, reading, [&](const Json& row, int line) {
      if (const auto words = words_in(row)) {
        reading.add(line, [&] { return sentence_instance(*words, indexers_, join(*words, " ")); });
      } else {
        const bool has_text = std::ranges::any_of(key.names, [&](const auto& name) { return row.contains(name); });
        const bool is_task = !has_text && row.value("data", Json()).is_object();  // Label Studio's format.
        add(json_value(is_task ? row.at("data") : row, key), line);
      }
    });
  }

  void parse_annotations(TextStream& stream, Reading& reading) const {
    bool has_labels = false;
    std::optional<Diagnostic> no_labels;
    for_each_json_row(stream, reading, [&](const Json& exported, int line) {
      const Json row = flattened_annotation(exported);
      if (row.is_null()) {
        reading.skip(line, "without an accepted annotation");
        return;
      }
      // Some tools leave the key out of a row that has no entities.
      const auto key = std::ranges::find_if(label_key_.names, [&](const auto& name) { return row.contains(name); });
      has_labels = has_labels || key != label_key_.names.end();
      if (!has_labels && !no_labels) {
        no_labels = diagnose_missing_key(label_key_, keys_of(row.get<std::map<std::string, Json>>()), "key")
                        .in(stream.name(), line);
      }
      const Json labels = key == label_key_.names.end() ? Json::array() : row.at(*key);
      const auto words = words_in(row);
      const std::string text = words ? join(*words, " ") : json_value(row, text_key_);
      reading.set_text(text);
      reading.add(line, [&] { return words ? from_tags(*words, labels) : from_entities(text, labels, reading, line); });
    });
    if (!has_labels && no_labels) throw Error(*no_labels);
  }

  [[nodiscard]] std::optional<std::vector<std::string>> words_in(const Json& row) const {
    const std::string& key = text_key_.names.front();
    return row.value(key, Json()).is_array() ? std::optional(json_strings(row, key)) : std::nullopt;
  }

  [[nodiscard]] Instance from_tags(const std::vector<std::string>& words, const Json& list) const {
    if (!list.is_array() || list.size() != words.size()) {
      throw Error(Code::invalid_data, fmt::format("the row has {}, but {}", counted(std::ssize(words), "word"),
                                                  counted(list.is_array() ? std::ssize(list) : 0, "tag")));
    }
    Words tags{{}, "labels"};
    for (const Json& tag : list) {
      tags.values.push_back(json_value({{"tag", tag}}, {.names = {"tag"}, .is_label = true}));
    }
    Instance instance = sentence_instance(words, indexers_);
    instance.features["tags"] = std::move(tags);
    return instance;
  }

  /// The text is split into words without regard to the entities, which are unknown at prediction time.
  [[nodiscard]] Instance from_entities(const std::string& text, const Json& list, Reading& reading, int line) const {
    const std::u32string characters = unicode::decode(text);
    const std::vector<std::string> words = split_for_entities(text);
    const std::vector<CharacterSpan> places = locate_words(words, characters);
    std::vector<TaggedSpan> spans;
    bool cuts_word = false;
    for (const auto& [label, span] : entities_in(list, characters)) {
      auto first =
          static_cast<size_t>(std::ranges::upper_bound(places, span.start, {}, &CharacterSpan::end) - places.begin());
      const auto end =
          static_cast<size_t>(std::ranges::lower_bound(places, span.end, {}, &CharacterSpan::start) - places.begin());
      if (first >= end) {
        throw Error(Code::invalid_data, fmt::format("the entity from {} to {} is white space", span.start, span.end));
      }
      cuts_word = cuts_word || places[first].start < span.start || places[end - 1].end > span.end;
      if (!spans.empty()) first = std::max(first, spans.back().last + 1);
      if (first < end) spans.push_back({label, first, end - 1});
    }
    if (cuts_word) reading.doubt(line, "with an entity that cuts a word; the word's first entity gets all of it");
    Instance instance = sentence_instance(words, indexers_);
    instance.features["tags"] = Words{TagScheme("BIO").tags(spans, words.size()), "labels"};
    return instance;
  }

  RecordKey text_key_;
  RecordKey label_key_;
  TokenIndexers indexers_;
};

}  // namespace

void register_entity_reader(Registry& registry) {
  registry.add<DatasetReader, EntityReader>(
      "entities_json", "JSON lines with entities as character spans, which become BIO tags, or with words and tags.");
}

}  // namespace trainer
