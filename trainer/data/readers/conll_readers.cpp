// Readers of files with a token on each line.

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/readers/conll_checks.h"
#include "trainer/data/readers/tagging_reader.h"
#include "trainer/text/tag_scheme.h"

namespace trainer {
namespace {

/// A column of a sentence, counted from the end if `index` is negative.
std::vector<std::string> conll_column(const ConllSentence& sentence, int64_t index, const Reading& reading) {
  std::vector<std::string> values;
  for (const CsvRow& row : sentence) {
    values.push_back(cell_at(row, index, reading));
    if (!values.back().empty()) continue;
    reading.fail(row.line, fmt::format("column {} is empty", index < 0 ? index + std::ssize(row.cells) : index));
  }
  return values;
}

/// A column of tags. With a `scheme`, IOB tags are converted.
std::vector<std::string> conll_tags(const ConllSentence& sentence, int64_t index,
                                    const std::optional<std::string>& scheme, const Reading& reading) {
  const TagScheme lenient("BIO");  // It reads IOB1 too.
  std::vector<std::string> tags = conll_column(sentence, index, reading);
  for (size_t i = 0; i < tags.size(); ++i) {
    tags[i] = trimmed_label(tags[i]);
    if (tags[i].empty()) reading.fail(sentence[i].line, "the tag is empty");
    if (scheme && !lenient.has(tags[i])) {
      reading.fail(sentence[i].line,
                   fmt::format("the tag `{}` is not `O`, `B-...` or `I-...`, and cannot be converted", tags[i]));
    }
  }
  return scheme ? TagScheme(*scheme).tags(lenient.spans(tags), tags.size()) : tags;
}

/// The options of both readers.
struct ColumnOptions {
  IndexerOptions indexers;
  std::string label_namespace = "labels";
  int64_t skip_lines = 0;
  std::optional<std::string> prediction_input;

  void describe(Fields& field) {
    indexers.describe(field);
    field("label_namespace", label_namespace, "The vocabulary namespace of the tags.").not_empty();
    field("skip_lines", skip_lines, "Skips this many lines at the start of a file, such as a title.").at_least(0);
    field("prediction_input", prediction_input,
          "Whether a line to predict is a sentence or a token's columns. By default columns, unless that is ambiguous.")
        .one_of({"sentences", "columns"});
  }
};

class ColumnReader : public TaggingReader {
 public:
  ColumnReader(const ColumnOptions& options, PretrainedStore& pretrained)
      : TaggingReader(options.indexers, pretrained), options_(options) {}

 protected:
  using SentenceVisitor = std::function<void(const ConllSentence&)>;

  void parse_own_format(TextStream& stream, Reading& reading) const final {
    skip_preamble(stream, options_.skip_lines);
    if (reading.predicting() && options_.prediction_input == "sentences") {
      for_each_text_line(stream, reading, [&](std::string_view text, int line) {
        reading.add(line, [&] { return instance_of(split_words(text)); });
      });
      return;
    }
    ConllFile file(stream);
    parse_columns(file, reading);
  }

  virtual void parse_columns(ConllFile& file, Reading& reading) const = 0;

  /// Visits the sentences, after checking that the file is not ambiguous.
  void for_each_sentence(ConllFile& file, const ConllLayout& layout, Reading& reading,
                         const SentenceVisitor& visit) const {
    constexpr size_t kLongestLikelySentence = 2000;
    check_sentences_are_marked(file, layout, reading);
    if (reading.predicting() && !options_.prediction_input) {
      check_lines_are_tokens(file, layout, reading.known_words().words(options_.label_namespace), reading);
    }
    file.for_each_sentence(layout.sentence_ids, reading, [&](const ConllSentence& sentence) {
      if (sentence.size() > kLongestLikelySentence) {
        reading.doubt(sentence.front().line, "of more than 2,000 tokens; an empty line or `sentence_column` ends one");
      }
      visit(sentence);
    });
  }

 private:
  ColumnOptions options_;
};

class ConllReader final : public ColumnReader {
 public:
  struct Options {
    ColumnOptions common;
    std::optional<int64_t> token_column;
    std::optional<int64_t> label_column;
    std::optional<int64_t> sentence_column;
    std::optional<std::string> scheme;

    void describe(Fields& field) {
      common.describe(field);
      field("token_column", token_column,
            "Counts from 0, or from the end if negative. By default from the header, or else 0; in CoNLL-U, 1.");
      field("label_column", label_column,
            "By default from the header, or else the last; in CoNLL-U, 3 (the universal part of speech).");
      field("sentence_column", sentence_column,
            "Holds a sentence's id, on all of its rows or only the first. By default from the header, or else none.");
      field("convert_to_coding_scheme", scheme, "Converts the file's BIO or IOB1 tags.")
          .one_of({"BIO", "BIOUL", "IOB1"});
    }
  };

  ConllReader(const Options& options, PretrainedStore& pretrained)
      : ColumnReader(options.common, pretrained), options_(options) {}

 protected:
  void parse_columns(ConllFile& file, Reading& reading) const override {
    const ConllLayout layout = with_options(file.layout());
    if (!layout.is_certain && !options_.label_column) check_tags_column(file, layout, reading);
    bool is_ambiguous = !layout.is_certain && !options_.token_column;
    for_each_sentence(file, layout, reading, [&](const ConllSentence& sentence) {
      const auto& [cells, line] = sentence.front();
      if (sentence.size() > 1 && std::exchange(is_ambiguous, false) && layout.tokens == 0) {
        check_first_column_has_tokens(sentence, reading);
      }
      reading.add(line, [&] {
        Instance instance = instance_of(conll_column(sentence, layout.tokens, reading));
        if (reading.predicting()) return instance;
        const auto holds_tags = [&](int64_t column) { return (column - layout.tags) % std::ssize(cells) == 0; };
        if (std::ranges::any_of(layout.sentence_ids, holds_tags)) {
          reading.fail(line, "the sentence ids and the tags are in the same column", "set `label_column`");
        }
        instance.features["tags"] =
            Words{conll_tags(sentence, layout.tags, options_.scheme, reading), options_.common.label_namespace};
        if (holds_tags(layout.tokens)) {
          reading.fail(line, "the tokens and the tags are in the same column",
                       "separate the columns by tabs or spaces, or set `label_column`");
        }
        return instance;
      });
    });
  }

 private:
  [[nodiscard]] ConllLayout with_options(ConllLayout layout) const {
    if (options_.sentence_column) layout.sentence_ids = {*options_.sentence_column};
    if (options_.sentence_column == layout.tokens) ++layout.tokens;
    layout.tokens = options_.token_column.value_or(layout.tokens);
    layout.tags = options_.label_column.value_or(layout.tags);
    return layout;
  }

  Options options_;
};

class Conll2003Reader final : public ColumnReader {
 public:
  struct Options {
    ColumnOptions common;
    std::optional<std::string> tag_label = "ner";
    std::vector<std::string> feature_labels;
    std::optional<std::string> scheme;
    std::optional<std::string> coding_scheme;

    void describe(Fields& field) {
      common.describe(field);
      field("tag_label", tag_label, "The column that becomes `tags`; `ner` unless given.")
          .one_of({"ner", "pos", "chunk"});
      field("feature_labels", feature_labels, "Columns that become the fields `ner_tags`, `pos_tags` and `chunk_tags`.")
          .one_of({"ner", "pos", "chunk"});
      field("convert_to_coding_scheme", scheme, "Converts the entity and chunk tags.").one_of({"BIO", "BIOUL"});
      field("coding_scheme", coding_scheme, "The older name of `convert_to_coding_scheme`. Here IOB1 converts nothing.")
          .one_of({"IOB1", "BIOUL"});
    }
  };

  Conll2003Reader(const Options& options, PretrainedStore& pretrained)
      : ColumnReader(options.common, pretrained), options_(options) {
    if (options.coding_scheme == "BIOUL") options_.scheme = "BIOUL";
  }

 protected:
  void parse_columns(ConllFile& file, Reading& reading) const override {
    const ConllLayout& layout = file.layout();
    if (layout.is_certain && (layout.tokens != 0 || layout.tags != 3)) {
      reading.fail(0, "the columns are not CoNLL-2003's: word, part of speech, chunk and entity",
                   "the reader `conll` takes any layout");
    }
    for_each_sentence(file, layout, reading, [&](const ConllSentence& sentence) {
      const auto& [cells, line] = sentence.front();
      if (cells.size() != 4 && !reading.predicting()) {
        reading.fail(line, fmt::format("the row has {}, and CoNLL-2003 has 4", counted(std::ssize(cells), "column")),
                     "the reader `conll` takes any layout");
      }
      const auto column = [&](const std::string& name) {
        if (name == "pos") return conll_tags(sentence, 1, std::nullopt, reading);
        return conll_tags(sentence, name == "chunk" ? 2 : 3, options_.scheme, reading);
      };
      reading.add(line, [&] {
        Instance instance = instance_of(conll_column(sentence, 0, reading));
        for (const std::string& name : options_.feature_labels) {
          instance.features[name + "_tags"] = Words{column(name), name + "_tags"};
        }
        if (options_.tag_label && !reading.predicting()) {
          instance.features["tags"] = Words{column(*options_.tag_label), options_.common.label_namespace};
        }
        return instance;
      });
    });
  }

 private:
  Options options_;
};

}  // namespace

void register_conll_readers(Registry& registry) {
  registry.add<DatasetReader, ConllReader>("conll", "One token per line, in any layout of columns, CoNLL-U included.");
  registry.add<DatasetReader, Conll2003Reader>("conll2003",
                                               "One token per line, with its part of speech, chunk and entity tag.");
}

}  // namespace trainer
