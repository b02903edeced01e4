#pragma once

#include "trainer/base/api.h"
#include "trainer/data/instance.h"
#include "trainer/text/pretrained_tokenizer.h"

namespace trainer {

/// Makes "token_ids" and "type_ids" for each word piece. With `max_length`, the feature "window" holds that length.
class TRAINER_API TransformerIndexer : public TokenIndexer {
 public:
  struct Options {
    std::string model_name;
    std::string name_space = "tags";
    std::optional<int64_t> max_length = std::nullopt;
    std::optional<TokenizerChanges> tokenizer_kwargs = std::nullopt;

    void describe(Fields& field);
  };

  TransformerIndexer(const Options& options, PretrainedStore& pretrained);

  [[nodiscard]] Features index(const Tokens& tokens) const override;

 protected:
  [[nodiscard]] Features features_of(std::vector<int32_t> ids, std::vector<int32_t> types,
                                     std::string_view remedy) const;
  [[nodiscard]] const PretrainedTokenizer& tokenizer() const { return *tokenizer_; }

 private:
  Options options_;
  std::shared_ptr<const PretrainedTokenizer> tokenizer_;
  int64_t positions_;
};

/// Takes words, and splits each into word pieces. It also makes "piece_counts", with a value for each word.
class TRAINER_API MismatchedIndexer final : public TransformerIndexer {
 public:
  using TransformerIndexer::TransformerIndexer;

  [[nodiscard]] Features index(const Tokens& tokens) const override;
};

/// A pretrained model's maximum input length, in word pieces.
[[nodiscard]] TRAINER_API int64_t longest_input_of(const std::string& model, PretrainedStore& pretrained);

}  // namespace trainer
