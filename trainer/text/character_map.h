#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trainer {

/// SentencePiece's compiled normalizer. It is applied as `tokenizers` does, by grapheme and by shortest match, which
/// SentencePiece's own library does not reproduce.
class CharacterMap {
 public:
  /// An empty map changes nothing. A damaged one is `invalid-pretrained`.
  explicit CharacterMap(std::string_view compiled);

  [[nodiscard]] std::u32string apply(std::u32string_view text) const;

 private:
  [[nodiscard]] std::optional<std::string_view> replacement_of(std::string_view bytes) const;

  std::vector<uint32_t> trie_;  ///< A double-array trie, as in Darts-clone.
  std::string replacements_;    ///< NUL-terminated strings.
};

}  // namespace trainer
