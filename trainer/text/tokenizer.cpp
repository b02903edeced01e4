#include "trainer/text/tokenizer.h"

#include "trainer/text/unicode.h"

namespace trainer {

void truncate(Tokens& tokens, size_t count) {
  if (tokens.size() <= count) return;
  tokens.resize(count);
  if (count > 0) tokens.back().marks_cut = true;
}

Tokens tokens_of(const std::vector<std::string>& words) {
  Tokens tokens;
  for (const std::string& word : words) tokens.push_back({word});
  return tokens;
}

Tokens Tokenizer::join(Tokens first, Tokens second) const {
  for (Token& token : second) {
    token.type_id = 1;
    first.push_back(std::move(token));
  }
  return first;
}

std::vector<std::string> split_words(std::string_view text) {
  static const Regex token(R"((?xi)
      (?:https?://|www\.) [^\s<>"]* [^\s<>".,;:!?')\]]    # A web address.
    | [\w.+-]{1,64}+ @ [\w-]++ (?:\.[\w-]++)++            # A mail address.
    | @\w+
    | (?:\p{L}\.){2,}+ | (?:mrs?|ms|dr|prof|st|jr|vs|inc|ltd)\.
    | \d++ (?:[.,:/]\d++)++
    | [\w\p{M}]+? (?=n['’]t\b) | (?<=\w) (?:n['’]t | ['’](?:s|m|d|ll|re|ve)) \b
    | [\w\p{M}]++ (?:['’] (?!(?:s|m|d|ll|re|ve)\b) \p{L}++)*+
    | \.{2,} | -{2,}
    | \p{Cf}                                              # As graphemes, some would take the next space.
    | (?!\s) \X
  )");
  std::vector<std::string> words;
  for (const std::string_view word : token.find_all(text)) words.emplace_back(word);
  return words;
}

std::vector<std::string> split_at_spaces(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  for (const char32_t character : unicode::decode(text)) {
    // Python also splits at the four ASCII separators.
    const bool separates = unicode::is_space(character) || (character >= 0x1C && character <= 0x1F);
    if (!separates && !in_word) words.emplace_back();
    if (!separates) unicode::append(words.back(), character);
    in_word = !separates;
  }
  return words;
}

}  // namespace trainer
