#pragma once

// The classes of characters that BERT's tokenizer tells apart, exactly as Hugging Face's `tokenizers` has them.
namespace trainer::bert_characters {

/// Dropped when the text is cleaned.
[[nodiscard]] bool is_noise(char32_t character);
/// Dropped when accents are stripped.
[[nodiscard]] bool is_accent(char32_t character);
/// A word by itself.
[[nodiscard]] bool is_punctuation(char32_t character);
[[nodiscard]] bool is_ideograph(char32_t character);

}  // namespace trainer::bert_characters
