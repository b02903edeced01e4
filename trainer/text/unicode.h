#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trainer/base/api.h"

namespace trainer::unicode {

/// Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] TRAINER_API std::u32string decode(std::string_view text);
[[nodiscard]] TRAINER_API std::string encode(std::u32string_view text);
void append(std::string& text, char32_t character);

/// Unicode's White_Space property.
[[nodiscard]] bool is_space(char32_t character);
/// Control, format and private-use characters.
[[nodiscard]] bool is_control(char32_t character);
[[nodiscard]] bool is_punctuation(char32_t character);
[[nodiscard]] bool is_mark(char32_t character);
[[nodiscard]] bool is_nonspacing_mark(char32_t character);

/// Extended grapheme clusters: user-perceived characters.
[[nodiscard]] std::vector<std::u32string_view> graphemes(std::u32string_view text);

/// Normalization form D.
[[nodiscard]] std::u32string decompose(std::u32string_view text);

/// NFD, or NFC if `composed`; NFKD or NFKC if `compatible`.
[[nodiscard]] std::u32string normalize(std::u32string_view text, bool compatible, bool composed);

/// NFKC with case folding, for comparing texts that look alike.
[[nodiscard]] std::string fold(const std::string& text);

/// Lowercases each character by itself, as Hugging Face's tokenizers do.
[[nodiscard]] std::u32string lower_each(std::u32string_view text);
/// Lowercases as Python does, with the final form of sigma at the end of a word.
[[nodiscard]] TRAINER_API std::string lower(std::string_view text);

}  // namespace trainer::unicode
