#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "registry/registry.h"
#include "trainer/base/api.h"
#include "trainer/io/pretrained.h"

namespace trainer {

struct TRAINER_API Token {
  std::string text;
  std::optional<int32_t> id = std::nullopt;  ///< In a pretrained tokenizer's own vocabulary.
  int32_t type_id = 0;                       ///< 1 in the second text of a pair.
  bool marks_cut = false;                    ///< The text was truncated at this token. Readers count these.
};

using Tokens = std::vector<Token>;

/// Keeps the first `count` tokens, and sets `marks_cut` if it drops any.
TRAINER_API void truncate(Tokens& tokens, size_t count);

[[nodiscard]] TRAINER_API Tokens tokens_of(const std::vector<std::string>& words);

class TRAINER_API Tokenizer : public Component {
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
[[nodiscard]] TRAINER_API std::vector<std::string> split_words(std::string_view text);
/// As Python's `str.split`.
[[nodiscard]] TRAINER_API std::vector<std::string> split_at_spaces(std::string_view text);

void register_tokenizers(Registry& registry);

}  // namespace trainer
