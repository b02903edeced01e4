#pragma once

#include "trainer/text/pretrained_tokenizer.h"
#include "trainer/text/tokenizer.h"

namespace trainer {

/// The tokenizer `pretrained_transformer`.
class TransformerTokenizer final : public Tokenizer {
 public:
  struct Options {
    std::string model_name;
    bool add_special_tokens = true;
    std::optional<int64_t> max_length = std::nullopt;
    std::optional<TokenizerChanges> tokenizer_kwargs = std::nullopt;

    void describe(Fields& field);
  };

  TransformerTokenizer(const Options& options, PretrainedStore& pretrained);

  [[nodiscard]] Tokens tokenize(std::string_view text) const override;
  [[nodiscard]] Tokens tokenize_pair(std::string_view first, std::string_view second) const override;

  [[nodiscard]] bool has_special_tokens() const override { return true; }
  [[nodiscard]] Tokens tokenize_bare(std::string_view text) const override { return pieces_of(text, max_length_); }
  [[nodiscard]] Tokens wrap(Tokens tokens) const override;
  [[nodiscard]] Tokens join(Tokens first, Tokens second) const override;

  [[nodiscard]] size_t special_tokens_in_pair() const { return model_->is_bert_style() ? 3 : 4; }

 private:
  [[nodiscard]] Tokens pieces_of(std::string_view text, size_t most) const;
  [[nodiscard]] Token token_of(int32_t id) const { return {model_->pieces().at(static_cast<size_t>(id)), id}; }

  std::shared_ptr<const PretrainedTokenizer> model_;
  bool add_special_tokens_;
  size_t max_length_;
};

}  // namespace trainer
