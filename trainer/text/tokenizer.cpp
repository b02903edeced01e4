#include "trainer/text/tokenizer.h"

namespace trainer {

Tokens Tokenizer::tokenize_pair(std::string_view first, std::string_view second) const {
  Tokens tokens = tokenize(first);
  for (Token& token : tokenize(second)) {
    token.type_id = 1;
    tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace trainer
