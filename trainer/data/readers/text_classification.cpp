
#include <fmt/format.h>

#include "trainer/data/reader.h"
#include "trainer/data/readers/records.h"

namespace trainer {
namespace {

/// Gives the text field "tokens" and the label "label".
template <bool kCsv>
class ClassificationReader final : public DatasetReader {
 public:
  struct Options {
    Spec<Tokenizer> tokenizer;
    IndexerOptions indexers;
    std::string text_key = "text";
    std::optional<std::string> text_pair_key;
    std::string label_key = "label";
    bool skip_label_indexing = false;
    std::optional<int64_t> max_sequence_length;
    std::optional<std::string> delimiter;
    std::optional<bool> quoting;

    void describe(Fields& field) {
      field("tokenizer", tokenizer, "Splits a text into tokens.").defaults_to(kCsv ? "words" : "spacy");
      indexers.describe(field);
      field("text_key", text_key, "The name of the text.");
      field("text_pair_key", text_pair_key, "The name of a second text, which is joined to the first.");
      field("label_key", label_key, "The name of the label.");
      field("skip_label_indexing", skip_label_indexing,
            "Takes labels as the classes' numbers. The model then needs `num_labels`.");
      field("max_sequence_length", max_sequence_length, "Keeps only this many tokens of a text.").at_least(1);
      if (!kCsv) {
        field.unsupported("segment_sentences", false);
        return;
      }
      field("delimiter", delimiter, "By default, the one that the header has.").one_of({",", "\t", ";", "|"});
      field("quoting", quoting,
            "Whether quotes enclose cells. By default they do, except in a TSV file that breaks the rules.");
    }
  };

  ClassificationReader(const Options& options, PretrainedStore& pretrained)
      : options_(options),
        tokenizer_(options.tokenizer.build(pretrained)),
        indexers_(options.indexers.build(pretrained)) {}

 protected:
  void parse(const TextFile& file, Reading& reading) const override {
    const bool predicting = reading.predicting();
    bool has_text = false;
    int first_line = 0;
    const RecordSink convert = [&](const std::vector<std::string>& values, int line) {
      const bool is_empty = trimmed(values.front()).empty();
      has_text = has_text || !is_empty;
      if (is_empty) reading.doubt(line, "with an empty text");  // Such as a spreadsheet's totals.
      if (first_line == 0) first_line = line;
      reading.add(line, [&] { return instance_of(values, predicting); });
    };
    if (!kCsv || (predicting && looks_like_json_lines(file))) {
      read_json_records(file, keys(predicting), convert);
    } else {
      const auto delimiter = options_.delimiter ? std::optional(options_.delimiter->front()) : std::nullopt;
      read_csv_records(file, keys(predicting), delimiter, options_.quoting, reading, convert);
    }
    if (!predicting && !has_text && first_line > 0) {
      reading.fail(first_line, fmt::format("`{}` is empty in every row", options_.text_key));
    }
  }

 private:
  [[nodiscard]] std::vector<RecordKey> keys(bool predicting) const {
    std::vector<RecordKey> keys{{{options_.text_key}, "text_key"}};
    if (options_.text_pair_key) keys.push_back({{*options_.text_pair_key}, "text_pair_key"});
    if (!predicting) keys.push_back({{options_.label_key}, "label_key", true});
    if (predicting && options_.text_key != "sentence") keys.front().names.emplace_back("sentence");
    return keys;
  }

  [[nodiscard]] Instance instance_of(const std::vector<std::string>& values, bool predicting) const {
    constexpr int32_t kLargestClass = 1 << 24;
    Tokens tokens =
        options_.text_pair_key ? tokenizer_->tokenize_pair(values[0], values[1]) : tokenizer_->tokenize(values[0]);
    if (options_.max_sequence_length) truncate(tokens, static_cast<size_t>(*options_.max_sequence_length));
    Instance instance;
    instance.add_text("tokens", tokens, indexers_);
    if (predicting) return instance;
    if (options_.skip_label_indexing) {
      instance.features["label"] = Numbers{{label_number(values.back(), kLargestClass)}};
    } else {
      instance.add_label("label", values.back());
    }
    return instance;
  }

  Options options_;
  std::shared_ptr<Tokenizer> tokenizer_;
  TokenIndexers indexers_;
};

}  // namespace

void register_classification_readers(Registry& registry) {
  registry.add<DatasetReader, ClassificationReader<false>>("text_classification_json",
                                                           "Labelled texts, one JSON object a line.");
  registry.add<DatasetReader, ClassificationReader<true>>("text_classification_csv",
                                                          "Labelled texts in a CSV or TSV file with a header.");
}

}  // namespace trainer
