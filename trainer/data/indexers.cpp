#include <format>

#include "trainer/data/instance.h"
#include "trainer/text/unicode.h"
#include "trainer/text/wordpiece.h"

namespace trainer {
namespace {

class SingleIdIndexer final : public TokenIndexer {
 public:
  struct Options {
    std::string name_space = "tokens";
    bool lowercase_tokens = false;

    void describe(Fields& field) {
      field("namespace", name_space, "Where the vocabulary keeps these words.").not_empty();
      field("lowercase_tokens", lowercase_tokens, "Lowers each token first.");
    }
  };

  explicit SingleIdIndexer(Options options) : options_(std::move(options)) {}

  [[nodiscard]] Features index(const Tokens& tokens) const override {
    Words words{{}, options_.name_space};
    for (const Token& token : tokens) {
      words.values.push_back(options_.lowercase_tokens ? unicode::lower(token.text) : token.text);
    }
    return {{"tokens", std::move(words)}};
  }

 private:
  Options options_;
};

class TransformerIndexer final : public TokenIndexer {
 public:
  struct Options {
    std::string model_name;
    std::string name_space = "tags";

    void describe(Fields& field) {
      field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required().not_empty();
      field("namespace", name_space, "Where the vocabulary keeps the model's word pieces.").not_empty();
    }
  };

  TransformerIndexer(const Options& options, PretrainedStore& pretrained)
      : options_(options),
        pieces_(
            std::make_shared<const std::vector<std::string>>(load_wordpiece(options.model_name, pretrained).pieces())) {
    const Json positions = pretrained.get(options.model_name, "config.json").json()["max_position_embeddings"];
    if (positions.is_number_unsigned()) positions_ = positions;
  }

  [[nodiscard]] Features index(const Tokens& tokens) const override {
    if (tokens.size() > positions_) {
      throw Error(Diagnostic(Code::invalid_data, std::format("the text has {} word pieces, and `{}` takes at most {}",
                                                             tokens.size(), options_.model_name, positions_))
                      .with_help(std::format("give the tokenizer `max_length: {}` to cut long texts", positions_)));
    }
    Numbers ids{{}, options_.name_space, pieces_};
    Numbers types;
    for (const Token& token : tokens) {
      ids.values.push_back(id_of(token));
      types.values.push_back(token.type_id);
    }
    return {{"token_ids", std::move(ids)}, {"type_ids", std::move(types)}};
  }

 private:
  /// Ids from another model's tokenizer would train without a complaint, and learn little.
  [[nodiscard]] int32_t id_of(const Token& token) const {
    if (token.id && *token.id < std::ssize(*pieces_) && (*pieces_)[static_cast<size_t>(*token.id)] == token.text) {
      return *token.id;
    }
    throw Error(
        place()
            .diagnose(Code::input_mismatch, std::format("the token `{}` does not come from the tokenizer of `{}`",
                                                        token.text, options_.model_name))
            .with_help(std::format("give the reader `tokenizer: {{type: 'pretrained_transformer', model_name: '{}'}}`",
                                   options_.model_name)));
  }

  Options options_;
  std::shared_ptr<const std::vector<std::string>> pieces_;
  size_t positions_ = 512;
};

}  // namespace

void register_token_indexers(Registry& registry) {
  registry.add<TokenIndexer, SingleIdIndexer>("single_id", "One id of the vocabulary for each token.");
  registry.add<TokenIndexer, TransformerIndexer>("pretrained_transformer", "A pretrained model's own ids.");
}

}  // namespace trainer
