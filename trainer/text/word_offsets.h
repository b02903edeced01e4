#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainer {

/// The characters from `start` up to `end`, counted in code points as Python does.
struct CharacterSpan {
  size_t start = 0;
  size_t end = 0;
};

/// Where each of `words` lies in `text`, which has them in this order.
[[nodiscard]] std::vector<CharacterSpan> locate_words(const std::vector<std::string>& words, std::u32string_view text);

/// As `split_words`, but each character of a script without spaces is a word, so that an entity can start anywhere.
[[nodiscard]] std::vector<std::string> split_for_entities(std::string_view text);

}  // namespace trainer
