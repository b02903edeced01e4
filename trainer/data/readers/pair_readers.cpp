// Readers of JSON lines with two texts and a label.

#include <fmt/format.h>

#include "trainer/data/readers/stream_reader.h"
#include "trainer/data/transformer_indexer.h"
#include "trainer/io/revision.h"
#include "trainer/text/transformer_tokenizer.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

std::string label_in(const Json& row, const char* key) { return json_value(row, {{key}, "", true}); }

class SnliReader final : public StreamReader {
 public:
  struct Options {
    Spec<Tokenizer> tokenizer;
    IndexerOptions indexers;
    std::optional<bool> combine_input_fields;
    bool collapse_labels = false;

    void describe(Fields& field) {
      field("tokenizer", tokenizer, "Splits a text into tokens.").defaults_to("spacy");
      indexers.describe(field);
      field("combine_input_fields", combine_input_fields,
            "Gives one field `tokens`, not `premise` and `hypothesis`. The default with a pretrained tokenizer.");
      field("collapse_labels", collapse_labels, "Makes `neutral` and `contradiction` one class, `non-entailment`.");
    }
  };

  SnliReader(const Options& options, PretrainedStore& pretrained)
      : tokenizer_(options.tokenizer.build(pretrained)),
        indexers_(options.indexers.build(pretrained)),
        combine_(options.combine_input_fields.value_or(tokenizer_->has_special_tokens())),
        collapse_(options.collapse_labels) {}

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    for_each_json_row(stream, reading, [&](const Json& row, int line) {
      const std::string label = reading.predicting() ? "" : label_in(row, "gold_label");
      if (label == "-") {
        reading.skip(line, "without an agreed label");
      } else {
        reading.add(line, [&] { return instance_of(row, label); });
      }
    });
  }

 private:
  [[nodiscard]] Instance instance_of(const Json& row, const std::string& label) const {
    const Tokens premise = tokenizer_->tokenize_bare(json_value(row, {{"sentence1", "premise"}}));
    const Tokens hypothesis = tokenizer_->tokenize_bare(json_value(row, {{"sentence2", "hypothesis"}}));
    Instance instance;
    if (combine_) {
      instance.add_text("tokens", tokenizer_->join(premise, hypothesis), indexers_);
    } else {
      instance.add_text("premise", tokenizer_->wrap(premise), indexers_);
      instance.add_text("hypothesis", tokenizer_->wrap(hypothesis), indexers_);
    }
    if (label.empty()) return instance;
    const std::string relation = unicode::lower(label);
    if (relation != "entailment" && relation != "neutral" && relation != "contradiction") {
      throw Error(Code::invalid_data,
                  fmt::format("the label `{}` is not `entailment`, `neutral`, `contradiction` or `-`", label));
    }
    instance.add_label("label", collapse_ && relation != "entailment" ? "non-entailment" : relation);
    return instance;
  }

  std::shared_ptr<Tokenizer> tokenizer_;
  TokenIndexers indexers_;
  bool combine_;
  bool collapse_;
};

class BoolQReader final : public StreamReader {
 public:
  struct Options {
    Spec<Tokenizer> tokenizer;
    IndexerOptions indexers;

    void describe(Fields& field) {
      field("tokenizer", tokenizer, "Splits a text into tokens. A pretrained one needs `add_special_tokens: false`.")
          .defaults_to("whitespace");
      indexers.describe(field);
    }
  };

  BoolQReader(const Options& options, PretrainedStore& pretrained)
      : tokenizer_(options.tokenizer.build(pretrained)), indexers_(options.indexers.build(pretrained)) {}

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    constexpr size_t kLongestPassage = 448;
    constexpr size_t kLongestQuestion = 60;
    for_each_json_row(stream, reading, [&](const Json& row, int line) {
      reading.add(line, [&] {
        Tokens passage = tokenizer_->tokenize(json_value(row, {{"passage"}}));
        Tokens question = tokenizer_->tokenize(json_value(row, {{"question"}}));
        truncate(passage, kLongestPassage);
        truncate(question, kLongestQuestion);
        Instance instance;
        instance.add_text("tokens", tokenizer_->join(passage, question), indexers_);
        if (!reading.predicting()) instance.features["label"] = Numbers{{answer_in(row)}};
        return instance;
      });
    });
  }

 private:
  static int32_t answer_in(const Json& row) {
    const std::string label = unicode::lower(json_value(row, {{"label", "answer"}, "", true}));
    if (label == "true" || label == "false") return label == "true" ? 1 : 0;
    return label_number(label, 1);
  }

  std::shared_ptr<Tokenizer> tokenizer_;
  TokenIndexers indexers_;
};

class RteReader final : public StreamReader {
 public:
  struct Options {
    std::string model_name = "roberta-base";
    std::optional<TokenizerChanges> tokenizer_kwargs;

    void describe(Fields& field) {
      field("transformer_model_name", model_name, "A name on the Hugging Face hub, or a folder.").not_empty();
      describe_revision(field);
      field("tokenizer_kwargs", tokenizer_kwargs, "Changes to the pretrained tokenizer.");
    }
  };

  RteReader(const Options& options, PretrainedStore& pretrained)
      : tokenizer_({.model_name = options.model_name, .tokenizer_kwargs = options.tokenizer_kwargs}, pretrained) {
    constexpr int64_t kWindow = 512;
    indexers_["tokens"] = std::make_shared<TransformerIndexer>(
        TransformerIndexer::Options{options.model_name, "tags", kWindow, options.tokenizer_kwargs}, pretrained);
  }

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    for_each_json_row(stream, reading, [&](const Json& row, int line) {
      reading.add(line, [&] {
        Instance instance;
        instance.add_text("tokens",
                          tokenizer_.tokenize_pair(json_value(row, {{"premise"}}), json_value(row, {{"hypothesis"}})),
                          indexers_);
        if (!reading.predicting()) instance.add_label("label", label_in(row, "label"));
        return instance;
      });
    });
  }

 private:
  TransformerTokenizer tokenizer_;
  TokenIndexers indexers_;
};

}  // namespace

void register_pair_readers(Registry& registry) {
  registry.add<DatasetReader, SnliReader>("snli", "JSON lines with `sentence1`, `sentence2` and `gold_label`.");
  registry.add<DatasetReader, BoolQReader>("boolq",
                                           "JSON lines with `passage` (up to 448 tokens), `question` (60) and a "
                                           "boolean `label`. The model needs `num_labels`.");
  registry.add<DatasetReader, RteReader>(
      "transformer_superglue_rte",
      "JSON lines with `premise`, `hypothesis` and `label`, read in windows of 512 pieces.");
}

}  // namespace trainer
