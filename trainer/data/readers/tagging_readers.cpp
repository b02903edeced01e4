#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/readers/tagging_reader.h"

namespace trainer {

void TaggingReader::parse_stream(TextStream& stream, Reading& reading) const {
  if (!reading.predicting() || !looks_like_json(stream)) {
    parse_own_format(stream, reading);
    return;
  }
  for_each_json_row(stream, reading, [&](const Json& row, int line) {
    reading.add(line, [&] {
      if (row.contains("tokens")) {
        const std::vector<std::string> words = json_strings(row, "tokens");
        return sentence_instance(words, indexers_, join(words, " "));
      }
      const std::string text = json_value(row, {{"sentence", "text"}});
      return sentence_instance(split_words(text), indexers_, text);
    });
  });
}

Instance sentence_instance(std::vector<std::string> words, const TokenIndexers& indexers,
                           std::optional<std::string> text) {
  Instance instance;
  instance.add_text("tokens", tokens_of(words), indexers);
  if (text) instance.features["text"] = Verbatim{{std::move(*text)}};
  instance.features["words"] = Verbatim{std::move(words)};
  return instance;
}

namespace {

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
  void parse_own_format(TextStream& stream, Reading& reading) const override {
    bool has_delimiter = false;
    stream.for_each_line([&](std::string_view text, int line) {
      const std::vector<std::string> items = items_of(text);
      has_delimiter = has_delimiter || items.size() > 1;
      if (!has_delimiter && has_several_tags(text)) {
        require_token_delimiter(stream, line, reading);
        has_delimiter = true;
      }
      if (items.empty()) {
        reading.skip_empty_line(line);
      } else {
        reading.add(line, [&] { return reading.predicting() ? untagged(items) : tagged(items); });
      }
    });
  }

 private:
  [[nodiscard]] bool has_several_tags(std::string_view text) const {
    const size_t first = text.find(tag_delimiter_);
    return first != std::string_view::npos &&
           text.find(tag_delimiter_, first + tag_delimiter_.size()) != std::string_view::npos;
  }

  /// With the wrong `token_delimiter`, each line would be read as one long word and its tag.
  void require_token_delimiter(TextStream& stream, int line, const Reading& reading) const {
    for (size_t ahead = 0; stream.peek(ahead) != nullptr; ++ahead) {
      if (items_of(stream.peek(ahead)->text).size() > 1) return;
    }
    reading.fail(line, "the line has several tags, but no line has the delimiter between words",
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

  /// Strips the tags only if every word has one, since plain text may well hold a delimiter such as `/`.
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

}  // namespace

void register_tagging_readers(Registry& registry) {
  registry.add<DatasetReader, SequenceTaggingReader>("sequence_tagging",
                                                     "One sentence per line, as `word###tag word###tag`.");
  register_conll_readers(registry);
}

}  // namespace trainer
