#include <format>

#include "reader_options.h"

namespace trainer::rewrite {
namespace {

constexpr std::string_view kFieldGap = "\t\t";
constexpr const char* kLineFormat = "write the earlier turns, the current turn and the target, separated by two tabs";
/// The model needs kilobytes for each cell, and a larger grid usually means that the file lost its line breaks.
constexpr size_t kMostCells = size_t{1} << 22U;

class WordIndexer final : public TokenIndexer {
 public:
  [[nodiscard]] Features index(const Tokens& tokens) const override {
    Words words{{}, "tokens"};
    for (const Token& token : tokens) words.values.push_back(token.text);
    return {{"tokens", std::move(words)}};
  }
};

std::shared_ptr<TokenIndexer> make_indexer(const ReaderOptions& options, PretrainedStore& pretrained) {
  if (!options.use_bert) return std::make_shared<WordIndexer>();
  const Json window = (options.embedders() / kBertKey / "max_length").value();
  return options.bert_name().blame([&] {
    TransformerIndexer::Options pieces{.model_name = options.bert_name().value().get<std::string>()};
    pieces.max_length = window.is_number() ? window.get<int64_t>() : longest_input_of(pieces.model_name, pretrained);
    return std::make_shared<MismatchedIndexer>(pieces, pretrained);
  });
}

Sentence words_of(std::string_view text) { return split_at_spaces(unicode::lower(text)); }

/// The tokens of one sequence, whose segment changes after each separator.
Tokens segmented(const Sentence& words) {
  Tokens tokens = tokens_of(words);
  for (int32_t segment = 0; Token& token : tokens) {
    token.type_id = segment;
    if (token.text == kSeparator) segment = 1 - segment;
  }
  return tokens;
}

/// Splits a line into any earlier turns, the current turn and the target.
std::vector<std::string> fields_of(std::string_view line) {
  std::vector<std::string> fields;
  for (size_t start = 0; start < line.size();) {
    const size_t end = std::min(line.find(kFieldGap, start), line.size());
    fields.emplace_back(line.substr(start, end - start));
    if (fields.back().find('\t') != std::string::npos) {
      throw Error(Diagnostic(Code::invalid_data, std::format("field {} holds a single tab", fields.size()))
                      .with_help(kLineFormat));
    }
    start = end + kFieldGap.size();
  }
  if (fields.size() < 2) throw Error(Diagnostic(Code::invalid_data, "the line has one field").with_help(kLineFormat));
  return fields;
}

class RewriteReader final : public DatasetReader {
 public:
  using Options = ReaderOptions;

  RewriteReader(const Options& options, PretrainedStore& pretrained)
      : options_(options), indexers_{{options.indexer_key(), make_indexer(options, pretrained)}} {}

 protected:
  void parse(const TextFile& file, Reading& reading) const override {
    if (reading.predicting() && looks_like_json_lines(file)) {
      for_each_json_line(file, reading, [&](const Json& row, int line) {
        reading.add(line, [&] { return instance_of(json_strings(row, "context"), json_value(row, {{"current"}})); });
      });
      return;
    }
    size_t dialogues = 0;
    file.for_each_line([&](std::string_view text, int) { dialogues += trimmed(text).empty() ? 0 : 1; });
    size_t wanted = reading.predicting() ? dialogues : lines_to_read(file, dialogues);
    file.for_each_line([&](std::string_view text, int line) {
      if (trimmed(text).empty()) {
        reading.skip_empty_line(line);
      } else if (wanted > 0) {
        --wanted;
        reading.add(line, [&] { return instance_of_line(trimmed(text), reading.predicting()); });
      }
    });
  }

 private:
  [[nodiscard]] size_t lines_to_read(const TextFile& file, size_t lines) const {
    if (lines == 0 || (options_.place.root() / "train_data_path").value() != file.name) return lines;
    return std::max<size_t>(1, static_cast<size_t>(std::llround(options_.loading_ratio * static_cast<double>(lines))));
  }

  [[nodiscard]] Instance instance_of_line(std::string_view line, bool predicting) const {
    const std::vector<std::string> fields = fields_of(line);
    const size_t turns = fields.size() - 2;
    return instance_of(Phrase(fields).first(turns), fields[turns],
                       predicting ? std::nullopt : std::optional(words_of(fields.back())));
  }

  [[nodiscard]] Instance instance_of(Phrase turns, std::string_view current_turn,
                                     const std::optional<Sentence>& target = std::nullopt) const {
    const Sentence context = context_of(turns);
    const Sentence current = words_of(current_turn);
    if (current.empty()) throw Error(Code::invalid_data, "the current turn is empty");
    if (context.size() * (current.size() + 1) > kMostCells) {
      throw Error(Code::invalid_data, std::format("a context of {} tokens and a turn of {} need more than {} cells",
                                                  context.size(), current.size(), kMostCells));
    }
    Instance instance;
    add_tokens(instance, context, current);
    instance.features["context"] = Verbatim{context};
    instance.features["current"] = Verbatim{current};
    if (!target) return instance;
    if (target->empty()) throw Error(Code::invalid_data, "the target is empty");
    instance.features["target"] = Verbatim{*target};
    instance.features["grid"] = Numbers{label_grid(context, current, *target, options_.label_rules()).cells};
    return instance;
  }

  /// Never empty, so that each example has cells.
  [[nodiscard]] Sentence context_of(Phrase turns) const {
    Sentence context;
    const auto add_turn = [&](std::string_view turn) {
      std::ranges::move(words_of(turn), std::back_inserter(context));
      context.emplace_back(kSeparator);
    };
    if (!options_.extra_stop_words.empty() || turns.empty()) add_turn(join(options_.extra_stop_words, " "));
    for (const std::string& turn : turns) add_turn(turn);
    return context;
  }

  /// The packed tokens have the same order with and without `joint_encoding`, so the model is the same for both.
  void add_tokens(Instance& instance, Sentence context, Sentence current) const {
    current.emplace_back(kEnd);
    if (options_.joint_encoding) {
      context.insert(context.end(), current.begin(), current.end());
      instance.add_text("tokens", segmented(context), indexers_);
    } else {
      instance.add_texts("tokens", {segmented(context), segmented(current)}, indexers_);
    }
  }

  Options options_;
  TokenIndexers indexers_;
};

}  // namespace

void register_reader(Registry& registry) {
  registry.add<DatasetReader, RewriteReader>(
      "rewrite", "One dialogue per line: earlier turns, the current turn and its rewrite, separated by two tabs.");
}

}  // namespace trainer::rewrite
