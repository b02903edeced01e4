#include <fmt/format.h>

#include <algorithm>

#include "tests/support/configs.h"
#include "tests/support/properties.h"
#include "tests/support/tiny_bert.h"
#include "trainer/base/wording.h"
#include "trainer/text/tokenizer.h"
#include "trainer/text/unicode.h"

namespace trainer::test {
namespace {

std::string spelled(const Tokens& tokens) {
  Strings texts;
  for (const Token& token : tokens) texts.push_back(token.text + (token.type_id == 1 ? "'" : ""));
  return join(texts, " ");
}

std::shared_ptr<Tokenizer> rule_tokenizer(const std::string& options) {
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  return build<Tokenizer>("{" + options + "}", store);
}

std::u32string without_spaces(const std::string& text) {
  std::u32string characters = unicode::decode(text);
  std::erase_if(characters, unicode::is_space);
  return characters;
}

struct TinyTokenizer : Scratch {
  RecordingReporter reporter;

  TinyTokenizer() { write_tiny_bert(path()); }

  std::shared_ptr<Tokenizer> with(const std::string& options) {
    PretrainedStore store(reporter);
    return build<Tokenizer>(
        fmt::format("{{type: 'pretrained_transformer', model_name: '{}', {}}}", path().string(), options), store);
  }
};

}  // namespace

TEST_CASE("white space splits as in Python") {
  const auto tokenizer = rule_tokenizer("type: 'whitespace'");
  CHECK(spelled(tokenizer->tokenize(" a\tb,\u00A0c\u3000d\x1F"
                                    "e\u200Bf\n")) == "a b, c d e\u200Bf");
  CHECK(spelled(tokenizer->tokenize_pair("a b", "c")) == "a b c'");
  CHECK(tokenizer->tokenize(" ").empty());
}

TEST_CASE("`words` splits off punctuation and clitics, and keeps numbers and addresses intact") {
  const auto [text, expected] = GENERATE(table<std::string, std::string>({
      {"Well, it's (not) bad!", "Well , it 's ( not ) bad !"},
      {"I don’t know; O'Brien won't", "I do n’t know ; O'Brien wo n't"},
      {"Dr. Li paid $3,000.50 in the U.S. at 10:30.", "Dr. Li paid $ 3,000.50 in the U.S. at 10:30 ."},
      {"See https://example.org/a?b=1, or a.b@example.org.", "See https://example.org/a?b=1 , or a.b@example.org ."},
      {"well-known... @you -- 'quoted'", "well - known ... @you -- ' quoted '"},
      {"«Привет», cafe\u0301 हिन्दी👩\u200D💻", "« Привет » , cafe\u0301 हिन्दी 👩\u200D💻"},
  }));
  CHECK(spelled(rule_tokenizer("type: 'words'")->tokenize(text)) == expected);
}

TEST_CASE("the rule-based tokenizers take their options") {
  const auto [options, expected] = GENERATE(table<std::string, std::string>({
      {"type: 'spacy', start_tokens: ['<', '('], end_tokens: ['>']", "< ( Éa1 , b >"},
      {"type: 'spacy', split_on_spaces: true", "Éa1,b"},
      {"type: 'letters_digits'", "Éa 1 , b"},
      {"type: 'character', lowercase_characters: true, end_tokens: ['$']", "é a 1 , b $"},
  }));
  CHECK(spelled(rule_tokenizer(options)->tokenize("Éa1,b")) == expected);
}

TEST_CASE("a rule-based tokenizer loses nothing but spaces, and splits at each") {
  const std::string type = GENERATE("words", "whitespace", "letters_digits");
  CAPTURE(type);
  const auto tokenizer = rule_tokenizer("type: '" + type + "'");
  const auto text = text_from({"a",      "É",      "ß",  "語",  "7",  ".",  ",",      "'",       "’",
                               "-",      "@",      "_",  "n't", "'s", "Dr", "www.",   "http://", "\u0301",
                               "\u200D", "\u0600", "😀", " ",   " ",  "\n", "\u00A0", "\u3000"});
  check_property(
      [&] {
        const std::string first = *text;
        const std::string second = *text;
        const Tokens tokens = tokenizer->tokenize(first + " " + second);
        std::string joined;
        for (const Token& token : tokens) joined += token.text;
        RC_ASSERT(joined == unicode::encode(without_spaces(first + second)));
        RC_ASSERT(std::ranges::count(tokens, "", &Token::text) == 0);
        RC_ASSERT(tokens.size() == tokenizer->tokenize(first).size() + tokenizer->tokenize(second).size());
      },
      1000);
}

TEST_CASE("lowercasing is Python's") { CHECK(unicode::lower("ÀİẞΟΔΟΣ Σ ΣΑ") == "ài\u0307ßοδος σ σα"); }

TEST_CASE_METHOD(TinyTokenizer, "WordPiece reads vocab.txt") {
  CHECK(spelled(with("")->tokenize("RÉDdish,[MASK] b7 ab!")) == "[CLS] red ##dish , [MASK] [UNK] a ##b ! [SEP]");
  write("tokenizer_config.json", R"({"do_lower_case": false})");
  write("added_tokens.json", R"({"<new>": 63})");
  CHECK(spelled(with("add_special_tokens: false")->tokenize("Red red<new>a")) == "[UNK] red <new> a");
}

TEST_CASE_METHOD(TinyTokenizer, "max_length counts the special tokens, and truncates the longer text of a pair first") {
  CHECK(spelled(with("max_length: 4")->tokenize("a b c")) == "[CLS] a b [SEP]");
  CHECK(spelled(with("max_length: 3, add_special_tokens: false")->tokenize("a b c d")) == "a b c");
  CHECK(spelled(with("max_length: 7")->tokenize_pair("a b c d e", "x")) == "[CLS] a b c [SEP] x' [SEP]'");
}

TEST_CASE_METHOD(TinyTokenizer, "a pair never exceeds max_length, and is marked if and only if it was truncated") {
  const auto tokenizer = with("max_length: 12");
  check_property([&] {
    const size_t first = *between<size_t>(0, 12);
    const size_t second = *between<size_t>(0, 12);
    const Tokens tokens = tokenizer->tokenize_pair(std::string(first, '!'), std::string(second, ','));
    RC_ASSERT(tokens.size() == std::min<size_t>(first + second + 3, 12));
    RC_ASSERT(std::ranges::any_of(tokens, &Token::marks_cut) == (first + second > 9));
  });
}

TEST_CASE_METHOD(TinyTokenizer, "a number in a tokenizer's files is never truncated or wrapped") {
  const std::string number = GENERATE("1.3e36", "1.5", "-1", "18446744073709551615");
  const std::string model = R"({"model": {"type": "WordPiece", "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2)";
  const auto refusal = [&](const std::string& content) {
    write("tokenizer.json", content);
    const Diagnostic error = error_from([&] { with(""); });
    CHECK(error.code == Code::invalid_pretrained);
    return error.message + join(error.notes, "\n");
  };
  CHECK_THAT(refusal(model + R"(, "a": )" + number + "}}}"), ContainsSubstring(number.substr(0, 3)));
  CHECK_THAT(refusal(model + R"(}}, "added_tokens": [{"content": "a", "id": )" + number + "}]}"),
             ContainsSubstring(number.substr(0, 3)));
  CHECK_THAT(refusal(model + R"(}, "max_input_chars_per_word": )" + number + "}}"),
             ContainsSubstring(number == "-1" ? "negative" : number.substr(0, 3)));
  CHECK_THAT(refusal(model + R"(, "a": 4294967299}}})"), ContainsSubstring("`a` has the id 4294967299"));
  CHECK_THAT(refusal(model + R"(, "a": 2000000000}}})"), ContainsSubstring("`a` has the id 2000000000"));
}

TEST_CASE_METHOD(TinyTokenizer, "another kind of tokenizer is refused by name") {
  const auto [file, content, named] = GENERATE(table<std::string, std::string, std::string>({
      {"tokenizer.json", R"({"model": {"type": "WordLevel", "vocab": {}}})", "WordLevel"},
      {"tokenizer.json", R"({"model": {"merges": []}})", "malformed"},
      {"tokenizer.json",
       R"({"model": {"type": "WordPiece", "vocab": {"[UNK]": 0}},)"
       R"( "post_processor": {"type": "TemplateProcessing", "single": [{}], "pair": []}})",
       "malformed"},
      {"tokenizer.json",
       R"({"model": {"type": "WordPiece", "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2}}, "normalizer":)"
       R"( {"type": "Sequence", "normalizers": [{"type": "BertNormalizer"},)"
       R"( {"type": "Replace", "pattern": {"Regex": "b*"}, "content": "c"}]}})",
       "can match an empty text"},
      {"tokenizer.json", "{", "not valid JSON"},
      {"tokenizer_config.json", R"({"tokenizer_class": "Two\nLines"})", "LinesTokenizer"},
      {"tokenizer_config.json", R"({"tokenizer_class": "BertJapaneseTokenizer"})", "BertJapaneseTokenizer"},
      {"vocab.txt", "a\nb\n", "[UNK]"},
  }));
  write(file, content);
  const Diagnostic error = error_from([&] { with(""); });
  CHECK(error.code == Code::invalid_pretrained);
  CHECK_THAT(error.message, ContainsSubstring(named));
}

}  // namespace trainer::test
