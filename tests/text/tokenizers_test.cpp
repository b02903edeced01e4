#include <format>

#include "registry/wording.h"
#include "tests/support/configs.h"
#include "tests/support/tiny_bert.h"
#include "trainer/text/tokenizer.h"
#include "trainer/text/unicode.h"

namespace trainer::test {
namespace {

std::string spelled(const Tokens& tokens) {
  Strings texts;
  for (const Token& token : tokens) texts.push_back(token.text + (token.type_id == 1 ? "'" : ""));
  return join(texts, " ");
}

struct TinyTokenizer : Scratch {
  RecordingReporter reporter;

  TinyTokenizer() { write_tiny_bert(path()); }

  std::shared_ptr<Tokenizer> with(const std::string& options) {
    PretrainedStore store(reporter);
    return build<Tokenizer>(
        std::format("{{type: 'pretrained_transformer', model_name: '{}', {}}}", path().string(), options), store);
  }
};

}  // namespace

TEST_CASE("white space splits as in Python") {
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto tokenizer = build<Tokenizer>("{type: 'whitespace'}", store);
  CHECK(spelled(tokenizer->tokenize(" a\tb,\u00A0c\u3000d\x1F"
                                    "e\u200Bf\n")) == "a b, c d e\u200Bf");
  CHECK(spelled(tokenizer->tokenize_pair("a b", "c")) == "a b c'");
  CHECK(tokenizer->tokenize(" ").empty());
}

TEST_CASE("lowering is Python's") { CHECK(unicode::lower("ÀİẞΟΔΟΣ Σ ΣΑ") == "ài\u0307ßοδος σ σα"); }

TEST_CASE_METHOD(TinyTokenizer, "WordPiece reads vocab.txt") {
  CHECK(spelled(with("")->tokenize("RÉDdish,[MASK] b7 ab!")) == "[CLS] red ##dish , [MASK] [UNK] a ##b ! [SEP]");
  write("tokenizer_config.json", R"({"do_lower_case": false})");
  write("added_tokens.json", R"({"<new>": 63})");
  CHECK(spelled(with("add_special_tokens: false")->tokenize("Red red<new>a")) == "[UNK] red <new> a");
}

TEST_CASE_METHOD(TinyTokenizer, "max_length counts the special tokens, and cuts the longer text of a pair first") {
  CHECK(spelled(with("max_length: 4")->tokenize("a b c")) == "[CLS] a b [SEP]");
  CHECK(spelled(with("max_length: 3, add_special_tokens: false")->tokenize("a b c d")) == "a b c");
  CHECK(spelled(with("max_length: 7")->tokenize_pair("a b c d e", "x")) == "[CLS] a b c [SEP] x' [SEP]'");
}

TEST_CASE_METHOD(TinyTokenizer, "another kind of tokenizer is refused by name") {
  const auto [file, content, named] = GENERATE(table<std::string, std::string, std::string>({
      {"tokenizer.json", R"({"model": {"type": "Unigram"}})", "Unigram"},
      {"tokenizer.json", R"({"model": {"merges": []}})", "BPE"},
      {"tokenizer.json", "{", "not valid JSON"},
      {"tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})", "BertJapaneseTokenizer"},
      {"vocab.txt", "a\nb\n", "[UNK]"},
  }));
  write(file, content);
  const Diagnostic error = error_from([&] { with(""); });
  CHECK(error.code == Code::invalid_pretrained);
  CHECK_THAT(error.message, ContainsSubstring(named));
}

}  // namespace trainer::test
