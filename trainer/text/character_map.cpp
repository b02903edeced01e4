#include "trainer/text/character_map.h"

#include <cstring>

#include "trainer/base/diagnostic.h"
#include "trainer/text/unicode.h"

namespace trainer {

// The format: the trie's size in four bytes, the trie, and the replacements.
CharacterMap::CharacterMap(std::string_view compiled) {
  if (compiled.empty()) return;
  uint32_t size = 0;
  if (compiled.size() >= sizeof size) std::memcpy(&size, compiled.data(), sizeof size);
  if (size < sizeof size || size > compiled.size() - sizeof size) {
    throw Error(Code::invalid_pretrained, "the tokenizer's `precompiled_charsmap` is damaged");
  }
  trie_.resize(size / sizeof size);
  std::memcpy(trie_.data(), &compiled[sizeof size], trie_.size() * sizeof size);
  replacements_ = compiled.substr(sizeof size + size);
}

// A unit has its label in bits 0-7 and 31, a leaf flag in bit 8, and its children's offset from bit 10 on, which
// bit 9 scales by 256. A leaf holds a value in its lower 31 bits.
std::optional<std::string_view> CharacterMap::replacement_of(std::string_view bytes) const {
  constexpr uint32_t kTopBit = 1U << 31U;
  const auto unit_at = [&](size_t index) { return index < trie_.size() ? trie_[index] : kTopBit; };
  const auto offset_of = [](uint32_t unit) { return (unit >> 10U) << ((unit & 0x200U) != 0 ? 8U : 0U); };
  size_t node = offset_of(unit_at(0));
  for (const char byte : bytes) {
    const auto label = static_cast<unsigned char>(byte);
    const uint32_t unit = unit_at(node ^= label);
    if (label == 0 || (unit & (kTopBit | 0xFFU)) != label) break;
    node ^= offset_of(unit);
    if ((unit & 0x100U) != 0) return &replacements_[std::min<size_t>(unit_at(node) & ~kTopBit, replacements_.size())];
  }
  return std::nullopt;
}

std::u32string CharacterMap::apply(std::u32string_view text) const {
  constexpr size_t kLongestGrapheme = 5;  // In bytes. A longer grapheme is mapped character by character.
  std::string result;
  for (const std::u32string_view grapheme : unicode::graphemes(text)) {
    const std::string bytes = unicode::encode(grapheme);
    if (const auto replacement = bytes.size() <= kLongestGrapheme ? replacement_of(bytes) : std::nullopt) {
      result += *replacement;
      continue;
    }
    for (size_t i = 0; i < grapheme.size(); ++i) {
      const std::string character = unicode::encode(grapheme.substr(i, 1));
      result += replacement_of(character).value_or(character);
    }
  }
  return unicode::decode(result);
}

}  // namespace trainer
