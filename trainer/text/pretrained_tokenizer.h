#pragma once

#include <functional>
#include <optional>

#include "registry/fields.h"
#include "trainer/io/pretrained.h"
#include "trainer/text/piece_model.h"

namespace trainer {

/// A pretrained model's tokenizer, as `transformers` runs it.
class PretrainedTokenizer {
 public:
  /// A string that is never split. It is matched in the raw text, or after normalization if `normalized`.
  struct AddedToken {
    std::string text;
    int32_t id = 0;
    bool normalized = false;
    bool takes_spaces_before = false;  ///< `lstrip` in `tokenizers`.
    bool takes_spaces_after = false;   ///< `rstrip` in `tokenizers`.
  };

  struct Definition {
    std::shared_ptr<const PieceModel> model;
    std::vector<std::string> pieces;  ///< By id, with the added tokens.
    std::vector<AddedToken> added;
    int32_t cls_id = 0;
    int32_t sep_id = 0;
    bool bert_style = true;
    std::optional<bool> has_types = std::nullopt;  ///< By default, if `bert_style`.
  };

  explicit PretrainedTokenizer(Definition definition);

  /// The ids of `text`, without special tokens around them.
  [[nodiscard]] std::vector<int32_t> encode(std::string_view text) const;

  [[nodiscard]] const std::vector<std::string>& pieces() const { return definition_.pieces; }
  [[nodiscard]] int32_t cls_id() const { return definition_.cls_id; }
  [[nodiscard]] int32_t sep_id() const { return definition_.sep_id; }
  /// Whether a pair is `CLS a SEP b SEP`, and not `CLS a SEP SEP b SEP`.
  [[nodiscard]] bool is_bert_style() const { return definition_.bert_style; }
  /// Whether the token type ids of a pair are 1 from `b` on, and not all 0.
  [[nodiscard]] bool has_types() const { return definition_.has_types.value_or(definition_.bert_style); }

 private:
  /// Added tokens by their first character, longest first.
  using AddedTokens = std::unordered_map<char32_t, std::vector<std::pair<std::u32string, AddedToken>>>;

  static void split_at(const AddedTokens& added, std::u32string_view text, std::vector<int32_t>& ids,
                       const std::function<void(std::u32string_view)>& encode_between);

  Definition definition_;
  AddedTokens raw_tokens_;
  AddedTokens normalized_tokens_;
};

/// A block's `tokenizer_kwargs`.
struct TokenizerChanges {
  std::optional<bool> do_lower_case;
  std::optional<bool> add_prefix_space;

  void describe(Fields& field);
};

/// From a model's `tokenizer.json`, or else its `vocab.txt`, its `vocab.json` and `merges.txt`, or its SentencePiece
/// model. A feature that is not supported is `invalid-pretrained`.
[[nodiscard]] std::shared_ptr<const PretrainedTokenizer> load_tokenizer(const std::string& model,
                                                                        PretrainedStore& pretrained,
                                                                        const TokenizerChanges& changes = {});

}  // namespace trainer
