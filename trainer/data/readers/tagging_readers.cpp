// Readers of tagged sentences. They give the text field "tokens", the verbatim "words", and "tags".

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/reader.h"
#include "trainer/data/readers/conll.h"
#include "trainer/data/readers/records.h"
#include "trainer/text/tag_scheme.h"

namespace trainer {
namespace {

class TaggingReader : public DatasetReader {
 public:
  TaggingReader(const IndexerOptions& options, PretrainedStore& pretrained) : indexers_(options.build(pretrained)) {}

 protected:
  /// To predict, a line may also be `{"sentence": "..."}` or `{"tokens": [...]}`.
  void parse(const TextFile& file, Reading& reading) const final {
    if (!reading.predicting() || !looks_like_json_lines(file)) {
      parse_own_format(file, reading);
      return;
    }
    for_each_json_line(file, [&](const Json& row, int line) {
      reading.add(line, [&] {
        return instance_of(row.contains("tokens") ? json_strings(row, "tokens")
                                                  : split_words(json_value(row, {{"sentence", "text"}})));
      });
    });
  }

  virtual void parse_own_format(const TextFile& file, Reading& reading) const = 0;

  [[nodiscard]] Instance instance_of(std::vector<std::string> words) const {
    Instance instance;
    instance.add_text("tokens", tokens_of(words), indexers_);
    instance.features["words"] = Verbatim{std::move(words)};
    return instance;
  }

 private:
  TokenIndexers indexers_;
};

class SequenceTaggingReader final : public TaggingReader {
 public:
  struct Options {
    IndexerOptions indexers;
    std::string word_tag_delimiter = "###";
    std::optional<std::string> token_delimiter;

    void describe(Fields& field) {
      indexers.describe(field);
      field("word_tag_delimiter", word_tag_delimiter, "Separates a word from its tag.").not_empty();
      field("token_delimiter", token_delimiter, "Separates tagged words. By default, white space.");
    }
  };

  SequenceTaggingReader(const Options& options, PretrainedStore& pretrained)
      : TaggingReader(options.indexers, pretrained),
        tag_delimiter_(options.word_tag_delimiter),
        token_delimiter_(options.token_delimiter.value_or("")) {}

 protected:
  void parse_own_format(const TextFile& file, Reading& reading) const override {
    check_token_delimiter(file, reading);
    file.for_each_line([&](std::string_view text, int line) {
      const std::vector<std::string> items = items_of(text);
      if (!items.empty()) reading.add(line, [&] { return reading.predicting() ? untagged(items) : tagged(items); });
    });
  }

 private:
  /// With the wrong `token_delimiter`, each line would be read as one long word and its tag.
  void check_token_delimiter(const TextFile& file, const Reading& reading) const {
    int suspect = 0;
    bool has_delimiter = false;
    file.for_each_line([&](std::string_view text, int line) {
      has_delimiter = has_delimiter || items_of(text).size() > 1;
      const size_t second =
          text.find(tag_delimiter_, std::min(text.find(tag_delimiter_), text.size()) + tag_delimiter_.size());
      if (suspect == 0 && second != std::string_view::npos) suspect = line;
    });
    if (has_delimiter || suspect == 0) return;
    reading.fail(suspect, "the line has several tags, but no line has the separator of words",
                 "set the reader's `token_delimiter` to what separates the tagged words");
  }

  [[nodiscard]] std::vector<std::string> items_of(std::string_view text) const {
    if (token_delimiter_.empty()) return split_at_spaces(text);
    std::vector<std::string> items;
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find(token_delimiter_, start), text.size());
      const std::string_view item = trimmed(text.substr(start, end - start));
      if (!item.empty()) items.emplace_back(item);
      start = end + token_delimiter_.size();
    }
    return items;
  }

  /// Words lose their tags only if all have one, since plain text may well hold a delimiter such as `/`.
  [[nodiscard]] Instance untagged(std::vector<std::string> items) const {
    if (std::ranges::all_of(
            items, [&](const std::string& item) { return item.find(tag_delimiter_, 1) != std::string::npos; })) {
      for (std::string& item : items) item.resize(item.rfind(tag_delimiter_));
    }
    return instance_of(std::move(items));
  }

  [[nodiscard]] Instance tagged(const std::vector<std::string>& items) const {
    std::vector<std::string> words;
    Words tags{{}, "labels"};
    for (const std::string_view item : items) {
      const size_t at = item.rfind(tag_delimiter_);
      words.emplace_back(item.substr(0, at));
      tags.values.push_back(at == std::string_view::npos ? "" : trimmed_label(item.substr(at + tag_delimiter_.size())));
      if (at == 0 || tags.values.back().empty()) {
        throw Error(Diagnostic(Code::invalid_data, fmt::format("`{}` has no {}", item, at == 0 ? "word" : "tag"))
                        .with_help(fmt::format("write `word{}tag`, or set the reader's delimiters", tag_delimiter_)));
      }
    }
    Instance instance = instance_of(std::move(words));
    instance.features["tags"] = std::move(tags);
    return instance;
  }

  std::string tag_delimiter_;
  std::string token_delimiter_;
};

/// A column of a sentence, counted from the end if `index` is negative.
std::vector<std::string> conll_column(const ConllSentence& sentence, int64_t index, const Reading& reading) {
  std::vector<std::string> values;
  for (const auto& [cells, line] : sentence) {
    const int64_t at = index < 0 ? index + std::ssize(cells) : index;
    if (at < 0 || at >= std::ssize(cells)) {
      reading.fail(line,
                   fmt::format("the row has {}, and so no column {}", counted(std::ssize(cells), "column"), index));
    }
    values.push_back(cells[static_cast<size_t>(at)]);
    if (values.back().empty()) reading.fail(line, fmt::format("column {} is empty", at));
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

/// Whether the first column counts the rows, from 0 or 1, and leaves two more for the tokens and the tags.
bool is_numbered(const ConllSentence& sentence) {
  if (sentence.front().cells.size() < 3) return false;
  int number = sentence.front().cells.front() == "0" ? 0 : 1;
  return std::ranges::all_of(sentence,
                             [&](const CsvRow& row) { return row.cells.front() == std::to_string(number++); });
}

class ConllReader final : public TaggingReader {
 public:
  struct Options {
    IndexerOptions indexers;
    std::optional<int64_t> token_column;
    std::optional<int64_t> label_column;
    std::optional<std::string> scheme;
    std::string label_namespace = "labels";

    void describe(Fields& field) {
      indexers.describe(field);
      field("token_column", token_column,
            "From 0, or from the end if negative. By default the header's, or 0; in CoNLL-U 1.");
      field("label_column", label_column,
            "By default the header's, or the last; in CoNLL-U 3, the universal part of speech.");
      field("convert_to_coding_scheme", scheme, "Converts the file's BIO or IOB1 tags.")
          .one_of({"BIO", "BIOUL", "IOB1"});
      field("label_namespace", label_namespace, "Where the vocabulary keeps the tags.").not_empty();
    }
  };

  ConllReader(const Options& options, PretrainedStore& pretrained)
      : TaggingReader(options.indexers, pretrained), options_(options) {}

 protected:
  void parse_own_format(const TextFile& file, Reading& reading) const override {
    const ConllLayout layout = find_conll_layout(file);
    const int64_t tokens = options_.token_column.value_or(layout.tokens);
    const int64_t labels = options_.label_column.value_or(layout.tags);
    bool is_ambiguous = !layout.is_certain && !options_.token_column;
    parse_conll(file, [&](const ConllSentence& sentence) {
      const auto& [cells, line] = sentence.front();
      if (sentence.size() > 1 && std::exchange(is_ambiguous, false) && is_numbered(sentence)) {
        reading.fail(line, "the first column numbers the rows, and so may not hold the tokens",
                     "give the reader `token_column`, which counts from 0");
      }
      reading.add(line, [&] {
        Instance instance = instance_of(conll_column(sentence, tokens, reading));
        if (reading.predicting()) return instance;
        instance.features["tags"] =
            Words{conll_tags(sentence, labels, options_.scheme, reading), options_.label_namespace};
        if ((tokens - labels) % std::ssize(cells) == 0) {
          reading.fail(line, "the tokens' column is the tags' too",
                       "separate the columns by tabs or spaces, or set `label_column`");
        }
        return instance;
      });
    });
  }

 private:
  Options options_;
};

class Conll2003Reader final : public TaggingReader {
 public:
  struct Options {
    IndexerOptions indexers;
    std::optional<std::string> tag_label = "ner";
    std::vector<std::string> feature_labels;
    std::optional<std::string> scheme;
    std::optional<std::string> coding_scheme;
    std::string label_namespace = "labels";

    void describe(Fields& field) {
      indexers.describe(field);
      field("tag_label", tag_label, "The column that becomes `tags`; `ner` unless given.")
          .one_of({"ner", "pos", "chunk"});
      field("feature_labels", feature_labels, "Columns that become the fields `ner_tags`, `pos_tags` and `chunk_tags`.")
          .one_of({"ner", "pos", "chunk"});
      field("convert_to_coding_scheme", scheme, "Converts the entity and chunk tags.").one_of({"BIO", "BIOUL"});
      field("coding_scheme", coding_scheme, "The older name of that option, in which IOB1 converts nothing.")
          .one_of({"IOB1", "BIOUL"});
      field("label_namespace", label_namespace, "Where the vocabulary keeps the tags.").not_empty();
    }
  };

  Conll2003Reader(const Options& options, PretrainedStore& pretrained)
      : TaggingReader(options.indexers, pretrained), options_(options) {
    if (options.coding_scheme == "BIOUL") options_.scheme = "BIOUL";
  }

 protected:
  void parse_own_format(const TextFile& file, Reading& reading) const override {
    if (const ConllLayout layout = find_conll_layout(file);
        layout.is_certain && (layout.tokens != 0 || layout.tags != 3)) {
      reading.fail(0, "the columns are not CoNLL-2003's: word, part of speech, chunk and entity",
                   "the reader `conll` takes any layout");
    }
    parse_conll(file, [&](const ConllSentence& sentence) {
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
          instance.features["tags"] = Words{column(*options_.tag_label), options_.label_namespace};
        }
        return instance;
      });
    });
  }

 private:
  Options options_;
};

}  // namespace

void register_tagging_readers(Registry& registry) {
  registry.add<DatasetReader, SequenceTaggingReader>("sequence_tagging",
                                                     "A sentence a line, as `word###tag word###tag`.");
  registry.add<DatasetReader, ConllReader>("conll", "A token a line, in any layout of columns, CoNLL-U included.");
  registry.add<DatasetReader, Conll2003Reader>("conll2003",
                                               "A token a line, with its part of speech, chunk and entity tag.");
}

}  // namespace trainer
