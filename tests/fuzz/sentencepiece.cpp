#include "tests/fuzz/tokenizers.h"
#include "trainer/text/sentencepiece_file.h"
#include "trainer/text/tokenizer_stages.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  // The model's own bytes are the text, so that its pieces occur.
  const std::string text = "A " + bytes.substr(0, 256);
  const Blob settings(R"({"tokenizer_class": "AlbertTokenizer"})");
  encode_with({{"spiece.model", Blob(bytes)}, {"tokenizer_config.json", settings}}, text);
  // That class does not use the model's character map.
  read_normalizer(read_sentencepiece_file({"model", Blob(bytes)}).at("normalizer"))(unicode::decode(text));
}

}  // namespace trainer::fuzz
