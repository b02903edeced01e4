#include "trainer/text/wordpiece.h"

#include <algorithm>

#include "trainer/text/bert_characters.h"
#include "trainer/text/unicode.h"

namespace trainer {

WordPiece::WordPiece(Definition definition) : definition_(std::move(definition)) {
  for (const AddedToken& token : definition_.added) {
    std::u32string text = unicode::decode(token.text);
    if (token.normalized) text = normalize(text);
    if (text.empty()) continue;
    auto& rivals = (token.normalized ? normalized_tokens_ : raw_tokens_)[text.front()];
    rivals.emplace_back(text, token.id);
    std::ranges::stable_sort(rivals, std::greater(), [](const auto& rival) { return rival.first.size(); });
  }
}

std::vector<int32_t> WordPiece::encode(std::string_view text) const {
  std::vector<int32_t> ids;
  split_at(raw_tokens_, unicode::decode(text), ids, [&](std::u32string_view raw) {
    split_at(normalized_tokens_, normalize(raw), ids, [&](std::u32string_view words) { encode_words(words, ids); });
  });
  return ids;
}

void WordPiece::split_at(const AddedTokens& added, std::u32string_view text, std::vector<int32_t>& ids,
                         const std::function<void(std::u32string_view)>& encode_between) {
  size_t start = 0;
  for (size_t at = 0; at < text.size(); at = std::max(at + 1, start)) {
    const auto rivals = added.find(text[at]);
    if (rivals == added.end()) continue;
    const auto match = std::ranges::find_if(
        rivals->second, [&](const auto& rival) { return text.substr(at).starts_with(rival.first); });
    if (match == rivals->second.end()) continue;
    encode_between(text.substr(start, at - start));
    ids.push_back(match->second);
    start = at + match->first.size();
  }
  encode_between(text.substr(start));
}

std::u32string WordPiece::normalize(std::u32string_view text) const {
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

void WordPiece::encode_words(std::u32string_view text, std::vector<int32_t>& ids) const {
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

/// Takes the longest piece again and again. A word with a part that no piece covers is unknown as a whole.
void WordPiece::encode_word(std::u32string_view word, std::vector<int32_t>& ids) const {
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

}  // namespace trainer
