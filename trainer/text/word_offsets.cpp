#include "trainer/text/word_offsets.h"

#include "trainer/text/tokenizer.h"
#include "trainer/text/unicode.h"

namespace trainer {

std::vector<CharacterSpan> locate_words(const std::vector<std::string>& words, std::u32string_view text) {
  std::vector<CharacterSpan> spans;
  size_t position = 0;
  for (const std::string& word : words) {
    const std::u32string characters = unicode::decode(word);
    const size_t start = std::min(text.find(characters, position), text.size());
    position = std::min(start + characters.size(), text.size());
    spans.push_back({start, position});
  }
  return spans;
}

std::vector<std::string> split_for_entities(std::string_view text) {
  static const std::string unspaced = R"(\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar})";
  static const Regex part("[^" + unspaced + "]++|\\X");
  std::vector<std::string> words;
  for (const std::string& word : split_words(text)) {
    for (const std::string_view piece : part.find_all(word)) words.emplace_back(piece);
  }
  return words;
}

}  // namespace trainer
