#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "trainer/io/pretrained.h"

namespace trainer {

/// BERT's tokenizer, as `transformers` runs it.
class WordPiece {
 public:
  /// A text that is always one token. It is found in the raw text, or in the `normalized` one.
  struct AddedToken {
    std::string text;
    int32_t id;
    bool normalized;
  };

  struct Definition {
    std::vector<std::string> pieces;               ///< By id, with the added tokens.
    std::unordered_map<std::string, int32_t> ids;  ///< Without the added tokens.
    std::vector<AddedToken> added;
    std::string continuation = "##";
    size_t longest_word = 100;  ///< In characters; a longer word is unknown.
    int32_t unk_id = 0;
    int32_t cls_id = 0;
    int32_t sep_id = 0;
    bool clean_text = true;
    bool split_ideographs = true;
    bool strip_accents = true;
    bool lowercase = true;
  };

  explicit WordPiece(Definition definition);

  /// The ids of `text`, without [CLS] and [SEP].
  [[nodiscard]] std::vector<int32_t> encode(std::string_view text) const;

  [[nodiscard]] const std::vector<std::string>& pieces() const { return definition_.pieces; }
  [[nodiscard]] const std::string& piece(int32_t id) const { return pieces().at(static_cast<size_t>(id)); }
  [[nodiscard]] int32_t cls_id() const { return definition_.cls_id; }
  [[nodiscard]] int32_t sep_id() const { return definition_.sep_id; }

 private:
  /// Added tokens by their first character, longest first.
  using AddedTokens = std::unordered_map<char32_t, std::vector<std::pair<std::u32string, int32_t>>>;

  static void split_at(const AddedTokens& added, std::u32string_view text, std::vector<int32_t>& ids,
                       const std::function<void(std::u32string_view)>& encode_between);
  [[nodiscard]] std::u32string normalize(std::u32string_view text) const;
  void encode_words(std::u32string_view text, std::vector<int32_t>& ids) const;
  void encode_word(std::u32string_view word, std::vector<int32_t>& ids) const;

  Definition definition_;
  AddedTokens raw_tokens_;
  AddedTokens normalized_tokens_;
};

/// From a model's `tokenizer.json`, or else its `vocab.txt`. Any other kind of tokenizer is `invalid-pretrained`.
[[nodiscard]] WordPiece load_wordpiece(const std::string& model, PretrainedStore& pretrained);

}  // namespace trainer
