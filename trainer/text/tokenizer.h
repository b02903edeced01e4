#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/registry.h"
#include "trainer/io/pretrained.h"

namespace trainer {

struct Token {
  std::string text;
  std::optional<int32_t> id = std::nullopt;  ///< In a pretrained tokenizer's own vocabulary.
  int32_t type_id = 0;                       ///< 1 in the second text of a pair.
  bool marks_cut = false;                    ///< The text was too long, and has been cut. Readers count these.
};

using Tokens = std::vector<Token>;

/// Keeps the first `count` tokens, and marks the cut.
void truncate(Tokens& tokens, size_t count);

[[nodiscard]] Tokens tokens_of(const std::vector<std::string>& words);

class Tokenizer : public Component {
 public:
  static constexpr Kind kKind{"tokenizer", "spacy"};
  using Factory = FactoryOf<Tokenizer, PretrainedStore&>;

  [[nodiscard]] virtual Tokens tokenize(std::string_view text) const = 0;
  /// Two texts as one sequence.
  [[nodiscard]] virtual Tokens tokenize_pair(std::string_view first, std::string_view second) const {
    return join(tokenize(first), tokenize(second));
  }

  // For readers that build sequences themselves. These matter only where a model has special tokens.

  [[nodiscard]] virtual bool has_special_tokens() const { return false; }
  /// As `tokenize`, but never with special tokens.
  [[nodiscard]] virtual Tokens tokenize_bare(std::string_view text) const { return tokenize(text); }
  /// Puts the special tokens around one text, or around and between two.
  [[nodiscard]] virtual Tokens wrap(Tokens tokens) const { return tokens; }
  [[nodiscard]] virtual Tokens join(Tokens first, Tokens second) const;
};

/// Words, numbers, addresses and punctuation marks, in any script that has spaces. English clitics are split off.
[[nodiscard]] std::vector<std::string> split_words(std::string_view text);
/// As Python's `str.split`.
[[nodiscard]] std::vector<std::string> split_at_spaces(std::string_view text);

void register_tokenizers(Registry& registry);

}  // namespace trainer
