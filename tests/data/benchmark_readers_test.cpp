// The readers of SST, of the sentence-pair tasks and of the multiple-choice tasks.

#include <fmt/format.h>

#include "tests/data/reading.h"
#include "tests/support/tiny_bert.h"

namespace trainer::test {
namespace {

struct PretrainedReaders : Scratch {
  PretrainedReaders() { write_tiny_bert(path()); }

  [[nodiscard]] std::string named(const std::string& type) const {
    return fmt::format("type: '{}', transformer_model_name: '{}', ", type, path().string());
  }

  [[nodiscard]] std::string with_pieces(const std::string& type, const std::string& tokenizer = "",
                                        const std::string& indexer = "") const {
    return fmt::format(
        "local bert = {{type: 'pretrained_transformer', model_name: '{}'}}, type: '{}', "
        "tokenizer: bert {{{}}}, token_indexers: {{tokens: bert {{{}}}}}, ",
        path().string(), type, tokenizer, indexer);
  }
};

constexpr const char* kSentimentTrees = "(4 (2 It's) (3 (0 not) (1 bad)))\r\n\n(2 so)\n";
constexpr const char* kSnliRows = R"({"sentence1": "a b", "sentence2": "c", "gold_label": "neutral"}
{"sentence1": "d", "sentence2": "e", "gold_label": "-"}
{"sentence1": "f", "sentence2": "g", "gold_label": " Entailment"})";

}  // namespace

TEST_CASE("sst_tokens reads trees at each granularity") {
  const auto [options, rows] = GENERATE(table<std::string, Strings>({
      {"", {"1: 4 / It's not bad", "3: 2 / so"}},
      {"granularity: '3-class', tokenizer: 'words'", {"1: 2 / It 's not bad", "3: 1 / so"}},
      {"use_subtrees: true",
       {"1: 4 / It's not bad", "1: 2 / It's", "1: 3 / not bad", "1: 0 / not", "1: 1 / bad", "3: 2 / so"}},
      {"use_subtrees: true, granularity: '2-class'",
       {"1: 1 / It's not bad", "1: 1 / not bad", "1: 0 / not", "1: 0 / bad"}},
  }));
  CHECK(rows_from("type: 'sst_tokens', " + options, kSentimentTrees) == rows);
}

TEST_CASE("sst_tokens counts the neutral trees that it skips, and predicts on all") {
  const std::string reader = "type: 'sst_tokens', granularity: '2-class', use_subtrees: true";
  CHECK(placed_messages(read_with(reader, kSentimentTrees).notes) ==
        Strings{"1: the reader skips 2 rows of neutral sentiment"});
  CHECK(rows_from(reader, kSentimentTrees, Purpose::prediction) == Strings{"1: It's not bad", "3: so"});
  CHECK(rows_from(reader, R"({"sentence": "Good."})", Purpose::prediction) == Strings{"1: Good ."});
}

TEST_CASE("a malformed tree is reported with its line and cause") {
  std::string deep;
  for (int level = 0; level <= 1000; ++level) deep += "(2 ";
  const auto [tree, cause] = GENERATE_COPY(table<std::string, std::string>({
      {"(3 (2 a)", "never closed"},
      {"(3 a))", "`)` is outside"},
      {"(3 a) (2 b)", "`(` is outside"},
      {"plain text", "`plain` is outside"},
      {"(5 a)", "not with `5`"},
      {"(3 (2 ) a)", "no words"},
      {deep, "nests more than 1000 deep"},
  }));
  check_refused("type: 'sst_tokens'", "(2 a)\n" + tree, 2, cause);
}

TEST_CASE("snli gives two fields or one, and counts the pairs without a label") {
  const auto [dataset, notes] = read_with("type: 'snli'", kSnliRows);
  CHECK(dataset.fields() == Strings{"hypothesis", "label", "premise"});
  CHECK(rows_of(dataset) == Strings{"1: c / neutral / a b", "3: g / entailment / f"});
  CHECK(codes_of(notes) == Strings{"skipped-rows"});
  CHECK(placed_messages(notes) == Strings{"2: the reader skips 1 row without an agreed label"});
  CHECK(rows_from("type: 'snli', collapse_labels: true, combine_input_fields: true", kSnliRows) ==
        Strings{"1: non-entailment / a b c", "3: entailment / f g"});
  CHECK(rows_from("type: 'snli'", kSnliRows, Purpose::prediction) == Strings{"1: c / a b", "2: e / d", "3: g / f"});
  CHECK(rows_from("type: 'snli'", R"({"premise": "a", "hypothesis": "b"})", Purpose::prediction) ==
        Strings{"1: b / a"});
}

TEST_CASE_METHOD(PretrainedReaders, "a pair gets a pretrained model's special tokens once") {
  const std::string reader = with_pieces("snli", "add_special_tokens: false");
  const Dataset dataset = read_with(reader, kSnliRows).dataset;
  CHECK(rows_of(dataset).at(0) == "1: neutral / [CLS] a b [SEP] c [SEP]");
  CHECK(spelled_row(dataset.columns().at("tokens/tokens/type_ids"), 0) == "0 0 0 0 1 1");
  CHECK(rows_from(reader + "combine_input_fields: false", kSnliRows).at(0) ==
        "1: [CLS] c [SEP] / neutral / [CLS] a b [SEP]");
  CHECK(rows_from(with_pieces("boolq", "add_special_tokens: false"),
                  R"({"passage": "a", "question": "b", "label": true})") == Strings{"1: 1 / [CLS] a [SEP] b [SEP]"});
  CHECK(
      rows_from(named("transformer_superglue_rte"), R"({"premise": "a", "hypothesis": "b", "label": "x", "idx": 0})") ==
      Strings{"1: x / [CLS] a [SEP] b [SEP]"});
}

TEST_CASE("boolq takes a boolean in any spelling, and counts the passages that it truncates") {
  const auto row = [](const std::string& passage, const std::string& label) {
    return fmt::format(R"({{"passage": "{}", "question": "q", {}}})", passage, label) + "\n";
  };
  CHECK(rows_from("type: 'boolq'",
                  row("a", R"("label": false)") + row("b", R"("label": 1)") + row("c", R"("answer": "TRUE")")) ==
        Strings{"1: 0 / a q", "2: 1 / b q", "3: 1 / c q"});
  const auto [dataset, notes] = read_with("type: 'boolq'", row(join(Strings(448, "a"), " "), R"("label": 0)") +
                                                               row(join(Strings(449, "a"), " "), R"("label": 0)"));
  CHECK(dataset.lengths("tokens") == std::vector{449, 449});
  CHECK(placed_messages(notes) == Strings{"2: the length limit truncates 1 of 2 texts"});
}

TEST_CASE_METHOD(PretrainedReaders,
                 "a text longer than the model takes is refused with its line, truncated, or read in windows") {
  const std::string text = "text,label\na,x\n" + std::string(63, '!') + ",y\n";
  check_refused(with_pieces("text_classification_csv"), text, 3, "the text has 65 word pieces");
  const auto [cut, notes] = read_with(with_pieces("text_classification_csv", "max_length: 64"), text);
  CHECK(cut.lengths("tokens") == std::vector{3, 64});
  CHECK(placed_messages(notes) == Strings{"3: the length limit truncates 1 of 2 texts"});
  CHECK(read_with(with_pieces("text_classification_csv", "", "max_length: 64"), text).dataset.lengths("tokens") ==
        std::vector{3, 65});
}

TEST_CASE_METHOD(PretrainedReaders, "piqa takes its labels from the file beside it") {
  const std::string text = R"({"goal": "a", "sol1": "b", "sol2": "c"}

{"goal": "d", "sol1": "e", "sol2": "f"})";
  const auto read = [&] {
    return rows_of(read_with(named("piqa"), text, Purpose::supervision, *this / "dev.jsonl").dataset);
  };
  CHECK_THAT(error_from(read).message, ContainsSubstring("dev-labels.lst"));
  const std::string labels = write("dev-labels.lst", "1\r\n 0\r\n\r\n");
  CHECK(read() == Strings{"1: [CLS] a [SEP] b [SEP] [CLS] a [SEP] c [SEP] / 1",
                          "3: [CLS] d [SEP] e [SEP] [CLS] d [SEP] f [SEP] / 0"});
  write("dev-labels.lst", "1\n");
  CHECK_THAT(error_from(read).message, ContainsSubstring("2 questions") && ContainsSubstring("1 label"));
  write("dev-labels.lst", "1\n2\n");
  CHECK(error_from(read).span.file == labels);
  CHECK(error_from(read).span.line == 2);
  CHECK(rows_from(named("piqa"), text, Purpose::prediction).size() == 2);
}

TEST_CASE_METHOD(PretrainedReaders, "swag and commonsenseqa give each alternative with its stem") {
  CHECK(rows_from(named("swag"),
                  ",video-id,startphrase,sent1,ending0,ending1,ending2,ending3,label\n0,v,\"s,\",x,a,b,c,d,2\n") ==
        Strings{
            "2: [CLS] s , [SEP] a [SEP] [CLS] s , [SEP] b [SEP] [CLS] s , [SEP] c [SEP] [CLS] s , [SEP] d [SEP] / 2"});
  CHECK(rows_from(named("commonsenseqa"), R"({"answerKey": "A", "question": {"stem": "s", "choices": )"
                                          R"([{"label": "B", "text": "b"}, {"label": "A", "text": "a"}]}})") ==
        Strings{"1: [CLS] s [SEP] b [SEP] [CLS] s [SEP] a [SEP] / 1"});
}

TEST_CASE_METHOD(PretrainedReaders, "a question's stem is truncated before its alternative, with a note") {
  const std::string reader = named(GENERATE("piqa", "swag", "commonsenseqa")) + "length_limit: 6";
  const auto [dataset, notes] =
      read_with(reader, R"({"prefix": "s t", "alternatives": ["a", "a b", "a b c d"]})", Purpose::prediction);
  CHECK(rows_of(dataset) == Strings{"1: [CLS] s t [SEP] a [SEP] [CLS] s [SEP] a b [SEP] [CLS] [SEP] a b c [SEP]"});
  CHECK(codes_of(notes) == Strings{"truncated-text"});
}

TEST_CASE_METHOD(PretrainedReaders, "a bad pair or question is reported with its line and cause") {
  const auto [type, text, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"snli", R"({"sentence1": "a", "sentence2": "b"})", "no key `gold_label`"},
      {"snli", R"({"sentence1": "a", "sentence2": "b", "gold_label": 1})", "the label `1` is not"},
      {"snli", R"({"sentence1": "a", "gold_label": "neutral"})", "no key `sentence2`"},
      {"boolq", R"({"passage": "a", "question": "b", "label": "maybe"})", "`maybe`"},
      {"transformer_superglue_rte", R"({"premise": "a", "hypothesis": null, "label": "x"})",
       "`hypothesis` must be a string"},
      {"swag", "startphrase,ending0,ending1,ending2,label\n", "no column `ending3`"},
      {"commonsenseqa", R"({"answerKey": "A", "question": "a"})", "`question` must be an object"},
      {"commonsenseqa", R"({"answerKey": "C", "question": {"stem": "a", "choices": [{"label": "A", "text": "b"}]}})",
       "no choice has the label `C`"},
  }));
  check_refused(type == "snli" || type == "boolq" ? with_pieces(type) : named(type), "\n" + text, 2, cause);
}

TEST_CASE_METHOD(PretrainedReaders, "an answer must be one of the alternatives") {
  check_refused(named("swag"), "startphrase,ending0,ending1,ending2,ending3,label\ns,a,b,c,d,4\n", 2, "from 0 to 3");
}

}  // namespace trainer::test
