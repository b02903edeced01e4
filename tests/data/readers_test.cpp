#include "registry/wording.h"
#include "tests/support/configs.h"
#include "trainer/data/reader.h"
#include "trainer/data/similar_labels.h"

namespace trainer::test {
namespace {

Dataset read_text(const std::string& format, const std::string& text, const std::string& options = "",
                  Purpose purpose = Purpose::supervision) {
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  return build<DatasetReader>("{type: 'text_classification_" + format + "', " + options + "}", store)
      ->read({"data", text}, purpose);
}

/// Each row as "LINE: LABEL / TOKENS".
Strings rows_of(const Dataset& dataset) {
  Strings rows;
  for (size_t row = 0; row < dataset.size(); ++row) {
    Strings fields;
    for (const auto& [name, column] : dataset.columns()) {
      Strings words;
      for (const int32_t id : column.row(row)) {
        words.push_back(column.unindexed_words.strings().at(static_cast<size_t>(id)));
      }
      fields.push_back(join(words, " "));
    }
    rows.push_back(std::to_string(dataset.line(row)) + ": " + join(fields, " / "));
  }
  return rows;
}

}  // namespace

TEST_CASE("CSV and TSV files are read as people write them") {
  const auto [text, expected] = GENERATE(table<std::string, Strings>({
      {"text,label\n\"a, \"\"b\"\"\nc\",x\nd 5\" nail,y", {"2: x / a, \"b\" c", "4: y / d 5\" nail"}},
      {"id;Label;Text\n1;x;a, b\n;;\n\n2; y ;c\n", {"2: x / a, b", "5: y / c"}},
      {"sep=;\nMy \"export\n\n\"text\";\"label\";\na;x;\nb;y\n", {"5: x / a", "6: y / b"}},
      {"text, label\na, \"x, y\"\ntext, label\n,z\n", {"2: x, y / a", "4: z / "}},
      {"text\tlabel\n\"a \"\"b\"\"\"\tx\n", {"2: x / a \"b\""}},
      {"text\tlabel\n\" a \" b\tx\n\"c\"\ty\n", {"2: x / \" a \" b", "3: y / \"c\""}},
      {"text\tlabel\n\" a\tx\nb \"\ty\n", {"2: x / \" a", "3: y / b \""}},
  }));
  CAPTURE(text);
  CHECK(rows_of(read_text("csv", text)) == expected);
}

TEST_CASE("the readers' options pick and shape the values") {
  CHECK(
      rows_of(read_text("csv", "a|b|c\nX Y|Z W|l\nq|r|m\n",
                        "text_key: 'a', text_pair_key: 'b', label_key: 'c', max_instances: 1, max_sequence_length: 3, "
                        "token_indexers: {t: {lowercase_tokens: true}}")) == Strings{"2: l / x y z"});
  CHECK(rows_of(read_text("csv", "text,label\n\"a\",x\n", "quoting: false")) == Strings{"2: x / \"a\""});
  CHECK(error_from([] { read_text("csv", "text,label\na,x\n", "delimiter: ';'"); }).code == Code::invalid_data);
  CHECK(rows_of(read_text("json",
                          "{\"text\": \"a\", \"label\": 1}\n\n{\"text\": \"b\", \"label\": 1.0}\n{\"text\": \"c\", "
                          "\"label\": true}")) == Strings{"1: 1 / a", "3: 1 / b", "4: True / c"});
}

TEST_CASE("prediction takes the reader's own format or `sentence`, without labels") {
  const auto [format, text] = GENERATE(table<std::string, std::string>({
      {"json", "\n{\"sentence\": \"a, b\"}"},
      {"json", "\n{\"text\": \"a, b\", \"label\": \"new\"}"},
      {"csv", "\n{\"sentence\": \"a, b\"}"},
      {"csv", "text,label\n\"a, b\",\n"},
      {"csv", "sentence\na, b\n"},
      {"csv", "text\n\"a, b\"\n"},
  }));
  CHECK(rows_of(read_text(format, text, "", Purpose::prediction)) == Strings{"2: a, b"});
}

TEST_CASE("bad data is named with its line and cause") {
  const auto [format, text, line, cause] = GENERATE(table<std::string, std::string, int, std::string>({
      {"csv", "text,category\na,x\n", 1, "no column `label`"},
      {"csv", "text,label,label\na,x,y\n", 1, "2 columns"},
      {"csv", "text,label\n\"a\nb\",x\nc, d,y\n", 4, "3 cells"},
      {"csv", "text,label\n,x\n ,y\n", 2, "empty in every row"},
      {"csv", "text,label\na\n", 2, "1 cell"},
      {"csv", "text,label\na,x\n\"b,y\nc,z\n", 3, "never closed"},
      {"csv", "text,label\n\"b,y\n\"c\",z\n", 2, "after its closing quote"},
      {"csv", "text,label\na, \n", 2, "`label` is empty"},
      {"json", "{\"text\": \"a\", \"label\": \"x\"}\n{\"text\": \"b\",\n", 2, "not valid JSON"},
      {"json", "[{\"text\": \"a\"}]", 1, "JSON array"},
      {"json", "{\"text\": \"a\"}", 1, "no key `label`"},
      {"json", "{\"text\": null, \"label\": \"x\"}", 1, "must be a string"},
      {"json", "{\"text\": \"a\", \"label\": [1]}", 1, "must be a string"},
  }));
  CAPTURE(text);
  const Diagnostic error = error_from([&] { read_text(format, text); });
  CHECK(error.code == Code::invalid_data);
  CHECK(error.span.file == "data");
  CHECK(error.span.line == line);
  CHECK_THAT(error.message, ContainsSubstring(cause));
}

TEST_CASE("a label that the vocabulary lacks is named with its line") {
  Vocabulary vocabulary;
  vocabulary.add("labels", "green");
  vocabulary.add("tokens", "a");
  const Diagnostic error = error_from([&] { read_text("csv", "text,label\nb,green\na,gren\n").index(vocabulary); });
  CHECK(error.span.line == 3);
  CHECK(error.help == "did you mean `green`?");
}

TEST_CASE("labels that only look alike get a warning at the rarer one") {
  const std::string variant = GENERATE("CAFÉ", "cafe\u0301", "café.", "ｃａｆé");
  const Dataset dataset = read_text("csv", "text,label\na,café\nb," + variant + "\nc,café\nd,cafe\n");
  const std::vector<Diagnostic> warnings = find_similar_labels({&dataset});
  REQUIRE(codes_of(warnings) == Strings{"similar-labels"});
  CHECK(warnings[0].message == "`" + variant + "` and `café` are two classes");
  CHECK(warnings[0].span.line == 3);
}

TEST_CASE("the public data sets are read whole") {
  const auto [file, options, rows] = GENERATE(table<std::string, std::string, size_t>({
      {"banking77/train.csv", "label_key: 'category'", 10003},
      {"sst2/train_glue_phrases.tsv", "text_key: 'sentence'", 67349},
      {"sick/SICK_test_annotated.txt",
       "text_key: 'sentence_A', text_pair_key: 'sentence_B', label_key: 'entailment_judgment'", 4927},
  }));
  const Path path = test_data() / "data" / file;
  CHECK(read_text("csv", TextFile::read(path).text, options).size() == rows);
}

}  // namespace trainer::test
