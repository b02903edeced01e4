// Several labels, scores and entities, as the readers take them.

#include <bit>

#include "tests/data/reading.h"

namespace trainer::test {
namespace {

constexpr const char* kSeveralLabels = "problem_type: 'multi_label_classification',";
constexpr const char* kEntityReader = "type: 'entities_json',";

float score_from(const std::string& format, const std::string& bytes) {
  const Dataset dataset = read_with(classifier_reader(format, "problem_type: 'regression'"), bytes).dataset;
  return std::bit_cast<float>(dataset.columns().at("score").values.at(0));
}

}  // namespace

TEST_CASE("several labels come from a list, a delimited cell, or columns of 0 and 1") {
  const Strings expected = {"2: a b c / x", "3:  / y"};
  const std::string cell = GENERATE("\"a,b c\"", "\" a , b c,a,\"", "\"['a', 'b c']\"", R"("[""a"", ""b c""]")",
                                    "['a' 'b c']", "\"[a, b c]\"");
  const ReadResult result = read_with(classifier_reader("csv", kSeveralLabels), "text,label\nx," + cell + "\ny,\n");
  CHECK(rows_of(result.dataset) == expected);
  CHECK(result.dataset.columns().at("labels").strings.strings() == Strings{"a", "b c"});

  CHECK(rows_from(classifier_reader("csv", kSeveralLabels) + "label_delimiter: '|'", "text,label\nx,a|b c\ny,[]\n") ==
        expected);
  CHECK(rows_from(classifier_reader("csv", kSeveralLabels) + "label_keys: ['a', 'd', 'b c']",
                  "b c,text,a,d\nTRUE,x,1.0,no\n0,y,,0\n") == expected);
  CHECK(rows_from(classifier_reader("json", kSeveralLabels),
                  "\n{\"text\": \"x\", \"label\": [\"a\", \"b c\"]}\n{\"text\": \"y\", \"label\": null}") == expected);
  CHECK(rows_from(classifier_reader("csv", kSeveralLabels), "text,label\nx,[ 2 15]\ny,\"[3, 4.0]\"") ==
        Strings{"2: 2 15 / x", "3: 3 4 / y"});
}

TEST_CASE("an invalid cell of labels is reported with its line") {
  check_refused(classifier_reader("csv", kSeveralLabels) + "label_keys: ['a', 'b']", "text,a,b\nx,1,0\ny,0,2\n", 3,
                "`b` must be 0 or 1, but is `2`");
  check_refused(classifier_reader("json", kSeveralLabels), R"({"text": "x", "label": [0, 1, 0]})", 1,
                "a 0 or a 1 for each label");
  check_refused(classifier_reader("json", kSeveralLabels), R"({"text": "x", "label": [["a"]]})", 1, "must be a string");
}

TEST_CASE("a score is a number as people write it, and anything else is reported with its line") {
  for (const char* cell : {"-1.5", " -1.50 ", "\"-1,5\"", "-15e-1", "\u22121.5"}) {
    CHECK(score_from("csv", fmt::format("text,label\nx,{}\n", cell)) == -1.5F);
  }
  CHECK(score_from("csv", "text;label\nx;0,125\n") == 0.125F);
  for (const char* cell : {"1,234.5", "1.234,5", "1 234,5", "1\u202F234.5"}) {
    CHECK(score_from("csv", fmt::format("text;label\nx;{}\n", cell)) == 1234.5F);
  }
  CHECK(score_from("json", R"({"text": "x", "label": 1e-4})") == 1e-4F);
  for (const std::string cell : {"high", "nan", "inf", "1e39", "3 kg", "1,234", "1,23,4", "1#000"}) {
    check_refused(classifier_reader("csv", "problem_type: 'regression'"), "text;label\nx;1\ny;" + cell, 3,
                  "`label` must be a number, but is `" + cell + "`");
  }
}

TEST_CASE("a column of scores has one decimal mark, which an option can give") {
  const std::string reader = classifier_reader("csv", "problem_type: 'regression',");
  const auto last_score = [&](const std::string& options, const std::string& bytes) {
    return std::bit_cast<float>(read_with(reader + options, bytes).dataset.columns().at("score").values.back());
  };
  CHECK(last_score("", "text;label\nx;3,5\ny;1.250") == 1250);
  CHECK(last_score("", "text;label\nx;3.5\ny;1,250") == 1250);
  CHECK(last_score("decimal: ','", "text;label\ny;1,250") == 1.25F);
  check_needs_option(reader, "text;label\nx;1.250\ny;3,5", "`decimal: ','`", Purpose::supervision);
  CHECK(placed_messages(read_with(reader, "text;label\nx;1\nTotal;1").notes) ==
        Strings{"3: the reader keeps 1 row that looks like a spreadsheet's total"});
}

TEST_CASE("a reader's options for labels must fit its problem type") {
  for (const char* options :
       {"label_delimiter: ';'", "label_keys: ['a']", "problem_type: 'regression', skip_label_indexing: true",
        "problem_type: 'multi_label_classification', label_keys: ['a'], label_key: 'b'"}) {
    CAPTURE(options);
    CHECK(error_from([&] { std::ignore = read_with(classifier_reader("csv", options), ""); }).code ==
          Code::conflicting_options);
  }
}

TEST_CASE("entities are read as each labelling tool exports them") {
  const std::string text = R"("text": "😀 Zoë Ray left New York.")";
  const std::string row = GENERATE_COPY(
      "{" + text + R"(, "label": [[15, 23, "LOC"], [2, 9, "PER"]]})",
      "{" + text + R"(, "entities": [{"start_offset": 2, "end_offset": 10, "label": "PER"}, [14, 23, "LOC"]]})",
      "{" + text +
          R"(, "answer": "accept", "spans": [{"start": 2, "end": 9, "label": "PER"}, [15, 23, "LOC"], [15, 23, "LOC"]]})",
      "[{\"data\": {" + text + R"(}, "annotations": [{"was_cancelled": true}, {"result": [{"type": "relation"},)" +
          R"({"type": "labels", "value": {"start": 2, "end": 9, "text": "Zoë Ray", "labels": ["PER"]}},)" +
          R"({"type": "labels", "value": {"start": 15, "end": 23, "labels": ["LOC"]}}]}]}])");
  const ReadResult result = read_with(kEntityReader, row);
  CHECK(rows_of(result.dataset) == Strings{"1: O B-PER I-PER O B-LOC I-LOC O / 😀 Zoë Ray left New York ."});
  CHECK(result.notes.empty());
}

TEST_CASE("the entity reader takes words with tags, text without spaces, and rows without entities") {
  CHECK(rows_from(std::string(kEntityReader) + "text_key: 'tokens', label_key: 'ner_tags'",
                  R"({"tokens": ["Ann", "ran"], "ner_tags": ["B-PER", "O"]})") == Strings{"1: B-PER O / Ann ran"});
  const ReadResult result = read_with(kEntityReader, R"({"text": "no"}
{"text": "我在北京abc", "label": [[2, 4, "LOC"]]}
{"text": "bad", "answer": "reject"}
{"text": "take 5kg now", "label": [[5, 6, "NUMBER"], [6, 8, "UNIT"]]})");
  CHECK(rows_of(result.dataset) ==
        Strings{"1: O / no", "2: O O B-LOC I-LOC O / 我 在 北 京 abc", "4: O B-NUMBER O / take 5kg now"});
  REQUIRE(codes_of(result.notes) == Strings{"skipped-rows", "invalid-data"});
  CHECK_THAT(placed_messages(result.notes)[1],
             ContainsSubstring("4: the reader keeps 1 row with an entity that cuts a word"));
}

TEST_CASE("an entity that does not fit its text is reported with its line") {
  const auto refused = [](const std::string& entities, const std::string& cause) {
    check_refused(kEntityReader, "{\"text\": \"a\"}\n{\"text\": \"😀 Ann ran\", \"label\": " + entities + "}", 2,
                  cause);
  };
  refused(R"([[2, 10, "A"]])", "is not in the text, of 9 characters");
  refused(R"([[2, 5, "A"], [4, 9, "B"]])", "`A` from 2 to 5 and `B` from 4 to 9 overlap");
  refused(R"([{"start": 3, "end": 6, "text": "Ann", "label": "A"}])", "says `Ann`, but the text from 3 to 6 is `nn `");
  refused(R"([[1, 2, "A"]])", "is white space");
  refused(R"([[-1, 2, "A"]])", "is not an entity");
  refused("\"A\"", "must be a list");
  check_refused(kEntityReader, R"({"text": "a", "ents": []})", 1, "there is no key `entities`");
  check_refused(kEntityReader, R"({"text": ["a", "b"], "label": ["O"]})", 1, "the row has 2 words, but 1 tag");
}

}  // namespace trainer::test
