#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/data/readers/stream_reader.h"

namespace trainer {
namespace {

/// A line such as "(3 (2 Good) (2 .))".
struct SentimentTree {
  struct Phrase {
    int32_t sentiment;
    ptrdiff_t first;  ///< An index into `leaves`.
    ptrdiff_t end;
  };

  std::vector<std::string> leaves;
  std::vector<Phrase> phrases;  ///< In pre-order.

  SentimentTree(std::string_view text, int line, const Reading& reading) {
    static const Regex item(R"([()]|[^\s()]+)");
    const std::vector<std::string_view> items = item.find_all(text);
    std::vector<size_t> open;
    for (size_t i = 0; i < items.size(); ++i) {
      if (open.empty() && (i > 0 || items[i] != "(")) {
        reading.fail(line, fmt::format("`{}` is outside the tree's brackets", items[i]));
      }
      if (items[i] == "(") {
        const std::string_view label = ++i < items.size() ? items[i] : "";
        if (label.size() != 1 || label[0] < '0' || label[0] > '4') {
          reading.fail(line, fmt::format("a bracket must open with a label from 0 to 4, not with `{}`", label));
        }
        if (open.size() == kDeepestNesting) {
          reading.fail(line, fmt::format("the tree nests more than {} deep", kDeepestNesting));
        }
        open.push_back(phrases.size());
        phrases.push_back({label[0] - '0', std::ssize(leaves), 0});
      } else if (items[i] == ")") {
        if (phrases[open.back()].first == std::ssize(leaves)) reading.fail(line, "a bracket has no words");
        phrases[open.back()].end = std::ssize(leaves);
        open.pop_back();
      } else {
        leaves.emplace_back(items[i]);
      }
    }
    if (!open.empty()) reading.fail(line, "a bracket is never closed");
  }
};

class SentimentTreeReader final : public StreamReader {
 public:
  struct Options {
    std::optional<Spec<Tokenizer>> tokenizer;
    IndexerOptions indexers;
    bool use_subtrees = false;
    std::string granularity = "5-class";

    void describe(Fields& field) {
      field("tokenizer", tokenizer, "Re-tokenizes the joined leaves. By default, the leaves are the tokens.");
      indexers.describe(field);
      field("use_subtrees", use_subtrees, "Makes an instance of each phrase.");
      field("granularity", granularity, "`3-class` merges 0 with 1, and 3 with 4. `2-class` also skips the neutral 2.")
          .one_of({"5-class", "3-class", "2-class"});
    }
  };

  SentimentTreeReader(const Options& options, PretrainedStore& pretrained)
      : tokenizer_(options.tokenizer ? options.tokenizer->build(pretrained) : nullptr),
        indexers_(options.indexers.build(pretrained)),
        use_subtrees_(options.use_subtrees),
        classes_(options.granularity == "5-class" ? "01234" : "00122") {
    if (options.granularity == "2-class") classes_ = "00-11";
  }

 protected:
  void parse_stream(TextStream& stream, Reading& reading) const override {
    if (reading.predicting() && looks_like_json(stream)) {
      for_each_json_row(stream, reading, [&](const Json& row, int line) {
        const std::string text = json_value(row, {{"sentence"}});
        reading.add(line, [&] { return instance_of(tokenizer_ ? std::vector{text} : split_words(text)); });
      });
      return;
    }
    for_each_text_line(stream, reading, [&](std::string_view text, int line) {
      add_tree(SentimentTree(text, line, reading), line, reading);
    });
  }

 private:
  void add_tree(const SentimentTree& tree, int line, Reading& reading) const {
    for (const auto& [sentiment, first, end] : tree.phrases) {
      const char label = classes_[static_cast<size_t>(sentiment)];
      if (label == '-' && !reading.predicting()) {
        reading.skip(line, "of neutral sentiment");
      } else {
        reading.add(line, [&] {
          Instance instance = instance_of({tree.leaves.begin() + first, tree.leaves.begin() + end});
          if (!reading.predicting()) instance.add_label("label", {label});
          return instance;
        });
      }
      if (!use_subtrees_ || reading.predicting()) return;
    }
  }

  [[nodiscard]] Instance instance_of(const std::vector<std::string>& words) const {
    Instance instance;
    instance.add_text("tokens", tokenizer_ ? tokenizer_->tokenize(join(words, " ")) : tokens_of(words), indexers_);
    return instance;
  }

  std::shared_ptr<Tokenizer> tokenizer_;
  TokenIndexers indexers_;
  bool use_subtrees_;
  std::string_view classes_;  ///< The label of each sentiment from 0 to 4, or `-` to skip it.
};

}  // namespace

void register_sentiment_tree_reader(Registry& registry) {
  registry.add<DatasetReader, SentimentTreeReader>("sst_tokens",
                                                   "The Stanford Sentiment Treebank: one bracketed tree per line.");
}

}  // namespace trainer
