#pragma once

#include <algorithm>

#include "tests/fuzz/target.h"
#include "trainer/text/pretrained_tokenizer.h"
#include "trainer/text/unicode.h"

namespace trainer::fuzz {

/// Loads the tokenizer of a pretrained model that has `files`, and encodes `text` with it.
inline void encode_with(const Files& files, std::string_view text) {
  Silent reporter;
  PretrainedStore store(reporter);
  store.adopt({{"model", files}});
  const auto tokenizer = load_tokenizer("model", store);
  std::vector<int32_t> ids = tokenizer->encode(unicode::encode(unicode::decode(text)));
  ids.insert(ids.end(), {tokenizer->cls_id(), tokenizer->sep_id()});
  expect(std::ranges::all_of(ids, [&](int32_t id) { return id >= 0 && id < std::ssize(tokenizer->pieces()); }),
         "each id is in the vocabulary");
}

}  // namespace trainer::fuzz
