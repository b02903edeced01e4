#include <format>

#include "trainer/data/reader.h"
#include "trainer/data/records.h"

namespace trainer {
namespace {

struct ClassificationOptions {
  Place place;
  Spec<Tokenizer> tokenizer;
  std::map<std::string, Spec<TokenIndexer>> token_indexers;
  std::string text_key = "text";
  std::optional<std::string> text_pair_key;
  std::string label_key = "label";
  std::optional<int64_t> max_sequence_length;
  std::optional<int64_t> max_instances;

  void describe(Fields& field) {
    field("tokenizer", tokenizer, "Cuts a text into tokens.").defaults_to("whitespace");
    field("token_indexers", token_indexers, "Turn tokens into ids, under the keys of the model's `token_embedders`.")
        .defaults_to({{"tokens", "single_id"}})
        .not_empty();
    field("text_key", text_key, "The name of the text.");
    field("text_pair_key", text_pair_key, "The name of a second text, which is joined to the first.");
    field("label_key", label_key, "The name of the label.");
    field("max_sequence_length", max_sequence_length, "Keeps only this many tokens of a text.").at_least(1);
    field("max_instances", max_instances, "Reads only this many rows of a file, except to predict.").at_least(1);
  }
};

/// Gives the text field "tokens" and the label "label". The format of the file is left to a subclass.
class ClassificationReader : public DatasetReader {
 public:
  ClassificationReader(const ClassificationOptions& options, PretrainedStore& pretrained)
      : options_(options), tokenizer_(options.tokenizer.build(pretrained)) {
    for (const auto& [key, indexer] : options.token_indexers) indexers_[key] = indexer.build(pretrained);
  }

  [[nodiscard]] Dataset read(const TextFile& file, Purpose purpose) const final {
    const bool predicting = purpose == Purpose::prediction;
    Dataset dataset(file.name);
    bool has_text = false;
    const RecordSink convert = [&](const std::vector<std::string>& values, int line) {
      has_text = has_text || !trimmed(values.front()).empty();
      dataset.add(at_line(file, line, [&] { return instance_of(values, predicting); }), line);
      return predicting || std::ssize(dataset) != options_.max_instances;
    };
    if (predicting && looks_like_json_lines(file)) {
      read_json_records(file, keys(predicting), convert);
    } else {
      read_records(file, keys(predicting), convert);
    }
    if (!predicting && !has_text && dataset.size() > 0) {
      throw Error(Diagnostic(Code::invalid_data, std::format("`{}` is empty in every row", options_.text_key))
                      .in(file.name, dataset.line(0)));
    }
    return dataset;
  }

 private:
  virtual void read_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink) const = 0;

  [[nodiscard]] std::vector<RecordKey> keys(bool predicting) const {
    std::vector<RecordKey> keys{{{options_.text_key}, "text_key"}};
    if (options_.text_pair_key) keys.push_back({{*options_.text_pair_key}, "text_pair_key"});
    if (!predicting) keys.push_back({{options_.label_key}, "label_key", true});
    if (predicting && options_.text_key != "sentence") keys.front().names.emplace_back("sentence");
    return keys;
  }

  [[nodiscard]] Instance instance_of(const std::vector<std::string>& values, bool predicting) const {
    Tokens tokens =
        options_.text_pair_key ? tokenizer_->tokenize_pair(values[0], values[1]) : tokenizer_->tokenize(values[0]);
    if (options_.max_sequence_length && std::ssize(tokens) > *options_.max_sequence_length) {
      tokens.resize(static_cast<size_t>(*options_.max_sequence_length));
    }
    Instance instance;
    instance.add_text("tokens", tokens, indexers_);
    if (!predicting) instance.add_label("label", values.back());
    return instance;
  }

  /// Returns `make()`. An error from it that names no file is pointed at the row.
  template <class Make>
  static Instance at_line(const TextFile& file, int line, const Make& make) {
    try {
      return make();
    } catch (Error& error) {
      if (Diagnostic& first = error.diagnostics().front(); first.span.file.empty()) first.in(file.name, line);
      throw;
    }
  }

  ClassificationOptions options_;
  std::shared_ptr<Tokenizer> tokenizer_;
  TokenIndexers indexers_;
};

class JsonClassificationReader final : public ClassificationReader {
 public:
  struct Options : ClassificationOptions {
    void check() const {
      if ((place / "tokenizer").given()) return;
      place.report(place
                       .diagnose(Code::allennlp_difference,
                                 "texts are split at white space, where AllenNLP would use spaCy", Severity::note)
                       .with_help("`tokenizer: 'whitespace'` says that this is intended"));
    }
  };

  using ClassificationReader::ClassificationReader;

 private:
  void read_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink) const override {
    read_json_records(file, keys, sink);
  }
};

class CsvClassificationReader final : public ClassificationReader {
 public:
  struct Options : ClassificationOptions {
    std::optional<std::string> delimiter;
    std::optional<bool> quoting;

    void describe(Fields& field) {  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
      ClassificationOptions::describe(field);
      field("delimiter", delimiter, "By default, the one that the header has.").one_of({",", "\t", ";", "|"});
      field("quoting", quoting,
            "Whether quotes enclose cells. By default they do, except in a TSV file that breaks the rules.");
    }
  };

  CsvClassificationReader(const Options& options, PretrainedStore& pretrained)
      : ClassificationReader(options, pretrained), quoting_(options.quoting) {
    if (options.delimiter) delimiter_ = options.delimiter->front();
  }

 private:
  void read_records(const TextFile& file, const std::vector<RecordKey>& keys, const RecordSink& sink) const override {
    read_csv_records(file, keys, delimiter_, quoting_, sink);
  }

  std::optional<char> delimiter_;
  std::optional<bool> quoting_;
};

}  // namespace

void register_dataset_readers(Registry& registry) {
  registry.add<DatasetReader, JsonClassificationReader>("text_classification_json",
                                                        "Labelled texts, one JSON object a line.");
  registry.add<DatasetReader, CsvClassificationReader>("text_classification_csv",
                                                       "Labelled texts in a CSV or TSV file with a header.");
}

}  // namespace trainer
