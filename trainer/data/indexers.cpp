#include "trainer/data/transformer_indexer.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

/// The options shared by the indexers that add tokens to the vocabulary.
struct WordOptions {
  std::string name_space;
  std::vector<std::string> start_tokens = {};
  std::vector<std::string> end_tokens = {};

  void describe(Fields& field) {
    field("namespace", name_space, "The vocabulary namespace of these tokens.").not_empty();
    field("start_tokens", start_tokens, "Prepended to each text.");
    field("end_tokens", end_tokens, "Appended to each text.");
    field.ignored("token_min_padding_length", "encoders take texts of any length");
  }

  [[nodiscard]] std::vector<std::string> words_of(const Tokens& tokens) const {
    std::vector<std::string> words = start_tokens;
    for (const Token& token : tokens) words.push_back(token.text);
    words.insert(words.end(), end_tokens.begin(), end_tokens.end());
    return words;
  }
};

class SingleIdIndexer final : public TokenIndexer {
 public:
  struct Options {
    WordOptions words{"tokens"};
    bool lowercase_tokens = false;

    void describe(Fields& field) {
      words.describe(field);
      field("lowercase_tokens", lowercase_tokens, "Lowercases each token first.");
      field.unsupported("feature_name", "text");
      field.unsupported("default_value");
    }
  };

  explicit SingleIdIndexer(Options options) : options_(std::move(options)) {}

  [[nodiscard]] Features index(const Tokens& tokens) const override {
    Words words{options_.words.words_of(tokens), options_.words.name_space};
    if (options_.lowercase_tokens) std::ranges::transform(words.values, words.values.begin(), unicode::lower);
    return {{"tokens", std::move(words)}};
  }

 private:
  Options options_;
};

class CharacterIndexer final : public TokenIndexer {
 public:
  struct Options {
    WordOptions words{"token_characters"};
    Spec<Tokenizer> character_tokenizer;

    void describe(Fields& field) {
      words.describe(field);
      const auto read = [this](const Node& node) {
        Json block = node.value;
        if (block.is_object() && !block.contains("type")) block["type"] = "character";
        Codec<Spec<Tokenizer>>::read({block, node.place, node.registry}, character_tokenizer);
      };
      field
          .custom(
              "character_tokenizer", "The options of the tokenizer `character`.",
              [] { return schema::either(schema::plain("object"), schema::plain("string")); }, read)
          .defaults_to("character");
      field.ignored("min_padding_length", "encoders take words of any length");
    }
  };

  CharacterIndexer(const Options& options, PretrainedStore& pretrained)
      : words_(options.words), tokenizer_(options.character_tokenizer.build(pretrained)) {}

  [[nodiscard]] Features index(const Tokens& tokens) const override {
    std::vector<std::string> characters;
    std::vector<int32_t> counts;
    for (const std::string& word : words_.words_of(tokens)) {
      Tokens found = tokenizer_->tokenize(word);
      counts.push_back(static_cast<int32_t>(found.size()));
      for (Token& character : found) characters.push_back(std::move(character.text));
    }
    return {{"token_characters", Words{std::move(characters), words_.name_space, std::move(counts)}}};
  }

 private:
  WordOptions words_;
  std::shared_ptr<Tokenizer> tokenizer_;
};

}  // namespace

void register_token_indexers(Registry& registry) {
  registry.add<TokenIndexer, SingleIdIndexer>("single_id", "One id of the vocabulary for each token.");
  registry.add<TokenIndexer, CharacterIndexer>("characters", "An id for each character of each token.");
  registry.add<TokenIndexer, TransformerIndexer>("pretrained_transformer", "A pretrained model's own ids.");
  registry.add<TokenIndexer, MismatchedIndexer>("pretrained_transformer_mismatched",
                                                "A pretrained model's ids for the pieces of each word.");
}

}  // namespace trainer
