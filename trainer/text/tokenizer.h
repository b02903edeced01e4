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
};

using Tokens = std::vector<Token>;

class Tokenizer : public Component {
 public:
  static constexpr Kind kKind{"tokenizer"};
  using Factory = FactoryOf<Tokenizer, PretrainedStore&>;

  [[nodiscard]] virtual Tokens tokenize(std::string_view text) const = 0;
  /// Two texts as one sequence. By default, one follows the other.
  [[nodiscard]] virtual Tokens tokenize_pair(std::string_view first, std::string_view second) const;
};

void register_tokenizers(Registry& registry);

}  // namespace trainer
