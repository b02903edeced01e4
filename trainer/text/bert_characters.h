#pragma once

// The character classes of BERT-style tokenizers, exactly as Hugging Face's `tokenizers` defines them.
namespace trainer::bert_characters {

/// A control character or U+FFFD, which `clean_text` removes.
[[nodiscard]] bool is_noise(char32_t character);
/// Dropped when accents are stripped.
[[nodiscard]] bool is_accent(char32_t character);
/// Dropped by the normalizer `StripAccents`.
[[nodiscard]] bool is_mark(char32_t character);
/// Left unchanged by NFC and the other normal forms, because the tables of `tokenizers` do not have it.
[[nodiscard]] bool escapes_normalization(char32_t character);
/// Split off as a word of its own.
[[nodiscard]] bool is_punctuation(char32_t character);
[[nodiscard]] bool is_ideograph(char32_t character);

}  // namespace trainer::bert_characters
