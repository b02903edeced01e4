#include "trainer/text/tokenizer.h"
#include "trainer/text/transformer_tokenizer.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

using Strings = std::vector<std::string>;

struct BoundaryTokens {
  Strings start_tokens;
  Strings end_tokens;

  void describe(Fields& field) {
    field("start_tokens", start_tokens, "Prepended to each text.");
    field("end_tokens", end_tokens, "Appended to each text.");
  }
};

/// A tokenizer that needs no model.
class RuleTokenizer final : public Tokenizer {
 public:
  using Rule = std::function<Strings(std::string_view)>;

  explicit RuleTokenizer(Rule rule, BoundaryTokens boundaries = {})
      : rule_(std::move(rule)), boundaries_(std::move(boundaries)) {}

  [[nodiscard]] Tokens tokenize(std::string_view text) const override {
    Tokens tokens = tokens_of(boundaries_.start_tokens);
    for (std::string& word : rule_(text)) tokens.push_back({std::move(word)});
    for (const std::string& word : boundaries_.end_tokens) tokens.push_back({word});
    return tokens;
  }

 private:
  Rule rule_;
  BoundaryTokens boundaries_;
};

struct SpacyOptions {
  Place place;
  BoundaryTokens boundaries;
  bool split_on_spaces = false;

  void describe(Fields& field) {
    boundaries.describe(field);
    field("split_on_spaces", split_on_spaces, "Splits only at white space.");
    field.ignored("language", "the same rules apply to every language");
    for (const char* key : {"pos_tags", "parse", "ner", "keep_spacy_tokens"}) {
      field.ignored(key, "tokens have no features but their text");
    }
  }

  void check() const {
    if (split_on_spaces) return;
    place.report(place
                     .diagnose(Code::allennlp_difference,
                               "texts are split by a Unicode word tokenizer, where AllenNLP would use spaCy",
                               Severity::note)
                     .with_note("a few tokens differ, such as emoticons and rare abbreviations")
                     .with_help("write `tokenizer: 'words'` to choose that tokenizer without this note"));
  }
};

struct CharacterOptions {
  BoundaryTokens boundaries;
  bool lowercase_characters = false;

  void describe(Fields& field) {
    boundaries.describe(field);
    field("lowercase_characters", lowercase_characters, "Lowercases the text first.");
    field.unsupported("byte_encoding");
  }
};

Strings split_characters(std::string_view text) {
  Strings characters;
  for (const char32_t character : unicode::decode(text)) unicode::append(characters.emplace_back(), character);
  return characters;
}

Strings split_letters_and_digits(std::string_view text) {
  static const Regex token(R"([\p{L}\p{Nl}\p{No}]+|\d+|[^\s\x1C-\x1F])");
  const std::vector<std::string_view> found = token.find_all(text);
  return {found.begin(), found.end()};
}

void add_rule(Registry& registry, const char* name, const char* doc, Strings (*rule)(std::string_view)) {
  registry.add_made<Tokenizer, NoOptions>(
      name, doc, [rule](const NoOptions&, PretrainedStore&) { return std::make_shared<RuleTokenizer>(rule); });
}

}  // namespace

void register_tokenizers(Registry& registry) {
  add_rule(registry, "whitespace", "Splits at white space.", split_at_spaces);
  add_rule(registry, "just_spaces", "Another name for `whitespace`.", split_at_spaces);
  add_rule(registry, "letters_digits", "Runs of letters, runs of digits, and single other characters.",
           split_letters_and_digits);
  registry.add_made<Tokenizer, BoundaryTokens>("words", "Words, numbers and punctuation marks, by Unicode's classes.",
                                               [](const BoundaryTokens& options, PretrainedStore&) {
                                                 return std::make_shared<RuleTokenizer>(split_words, options);
                                               });
  registry.add_made<Tokenizer, SpacyOptions>("spacy", "Approximates AllenNLP's spaCy tokenizer with `words`.",
                                             [](const SpacyOptions& options, PretrainedStore&) {
                                               return std::make_shared<RuleTokenizer>(
                                                   options.split_on_spaces ? split_at_spaces : split_words,
                                                   options.boundaries);
                                             });
  registry.add_made<Tokenizer, CharacterOptions>(
      "character", "A token for each character.", [](const CharacterOptions& options, PretrainedStore&) {
        const auto rule = [lower = options.lowercase_characters](std::string_view text) {
          return lower ? split_characters(unicode::lower(text)) : split_characters(text);
        };
        return std::make_shared<RuleTokenizer>(rule, options.boundaries);
      });
  registry.add<Tokenizer, TransformerTokenizer>("pretrained_transformer", "A pretrained model's own word pieces.");
}

}  // namespace trainer
