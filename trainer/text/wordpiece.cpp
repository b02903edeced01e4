#include <algorithm>

#include "trainer/text/bert_characters.h"
#include "trainer/text/piece_model.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

class WordPiece final : public PieceModel {
 public:
  explicit WordPiece(WordPieceDefinition definition) : definition_(std::move(definition)) {}

  [[nodiscard]] std::u32string normalize(std::u32string_view text) const override {
    std::u32string result;
    for (const char32_t character : text) {
      if (definition_.clean_text && bert_characters::is_noise(character)) continue;
      if (definition_.split_ideographs && bert_characters::is_ideograph(character)) {
        result += {U' ', character, U' '};
      } else {
        result += definition_.clean_text && unicode::is_space(character) ? U' ' : character;
      }
    }
    if (definition_.strip_accents) {
      result = unicode::decompose(result);
      std::erase_if(result, bert_characters::is_accent);
    }
    return definition_.lowercase ? unicode::lower_each(result) : result;
  }

  void encode(std::u32string_view text, std::vector<int32_t>& ids) const override {
    size_t start = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      const bool alone = bert_characters::is_punctuation(text[at]);
      if (!alone && !unicode::is_space(text[at])) continue;
      encode_word(text.substr(start, at - start), ids);
      if (alone) encode_word(text.substr(at, 1), ids);
      start = at + 1;
    }
    encode_word(text.substr(start), ids);
  }

 private:
  /// Greedy longest match first. If no piece covers some part of the word, the entire word is the unknown token.
  void encode_word(std::u32string_view word, std::vector<int32_t>& ids) const {
    const size_t before = ids.size();
    for (size_t start = 0; start < word.size();) {
      size_t length = word.size() > definition_.longest_word ? 0 : word.size() - start;
      for (; length > 0; --length) {
        const std::string piece =
            (start > 0 ? definition_.continuation : "") + unicode::encode(word.substr(start, length));
        if (const auto found = definition_.ids.find(piece); found != definition_.ids.end()) {
          ids.push_back(found->second);
          break;
        }
      }
      if (length == 0) {
        ids.resize(before);
        ids.push_back(definition_.unk_id);
        return;
      }
      start += length;
    }
  }
  WordPieceDefinition definition_;
};

}  // namespace

std::unique_ptr<PieceModel> make_piece_model(WordPieceDefinition definition) {
  return std::make_unique<WordPiece>(std::move(definition));
}

}  // namespace trainer
