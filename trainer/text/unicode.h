#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trainer::unicode {

/// Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::u32string decode(std::string_view text);
[[nodiscard]] std::string encode(std::u32string_view text);
void append(std::string& text, char32_t character);

/// Unicode's White_Space property.
[[nodiscard]] bool is_space(char32_t character);
/// Control, format and private-use characters.
[[nodiscard]] bool is_control(char32_t character);
[[nodiscard]] bool is_punctuation(char32_t character);
[[nodiscard]] bool is_nonspacing_mark(char32_t character);

/// Extended grapheme clusters: what a reader takes for single characters.
[[nodiscard]] std::vector<std::u32string_view> graphemes(std::u32string_view text);

/// Normalization form D.
[[nodiscard]] std::u32string decompose(std::u32string_view text);

/// The form in which texts that look alike are equal: NFKC, with case folded.
[[nodiscard]] std::string fold(const std::string& text);

/// Lowers each character by itself, as Hugging Face's tokenizers do.
[[nodiscard]] std::u32string lower_each(std::u32string_view text);
/// Lowers as Python does, with the final form of sigma at the end of a word.
[[nodiscard]] std::string lower(std::string_view text);

}  // namespace trainer::unicode
