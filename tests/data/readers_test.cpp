#include "tests/data/reading.h"
#include "trainer/data/label_checks.h"
#include "trainer/experiment/datasets.h"

namespace trainer::test {
namespace {

Dataset read_labelled(const std::string& format, const std::string& text, const std::string& options = "",
                      Purpose purpose = Purpose::supervision) {
  return read_with(classifier_reader(format, options), text, purpose).dataset;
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
  CHECK(rows_of(read_labelled("csv", text)) == expected);
}

TEST_CASE("the readers' options pick and shape the values") {
  CHECK(rows_of(read_labelled(
            "csv", "a|b|c\nX Y|Z W|l\nq|r|m\n",
            "text_key: 'a', text_pair_key: 'b', label_key: 'c', max_instances: 1, max_sequence_length: 3, "
            "token_indexers: {t: {lowercase_tokens: true}}")) == Strings{"2: l / x y z"});
  CHECK(rows_of(read_labelled("csv", "text,label\n\"a\",x\n", "quoting: false")) == Strings{"2: x / \"a\""});
  CHECK(error_from([] { read_labelled("csv", "text,label\na,x\n", "delimiter: ';'"); }).code == Code::invalid_data);
  CHECK(rows_of(read_labelled("json",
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
  CHECK(rows_of(read_labelled(format, text, "", Purpose::prediction)) == Strings{"2: a, b"});
}

TEST_CASE("bad data is reported with its line and cause") {
  const auto [format, text, line, cause] = GENERATE(table<std::string, std::string, int, std::string>({
      {"csv", "text,category\na,x\n", 1, "no column `label`"},
      {"csv", "text,label,label\na,x,y\n", 1, "2 columns"},
      {"csv", "text,label\n\"a\nb\",x\nc, d,y\n", 4, "3 cells"},
      {"csv", "text,label\n,x\n ,y\n", 2, "empty in every row"},
      {"csv", "text,label\na\n", 2, "1 cell"},
      {"csv", "text,label\na,x\n\"b,y\nc,z\n", 3, "never closed"},
      {"csv", "text,label\n\"b,y\n\"c\",z\n", 2, "after its closing quote"},
      {"csv", "text,label\na,x\ncaf\xE9,y\n", 3, "not UTF-8"},
      {"csv", "text,label\na, \n", 2, "`label` is empty"},
      {"json", "{\"text\": \"a\", \"label\": \"x\"}\n{\"text\": \"b\",\n", 2, "not valid JSON"},
      {"json", "[{\"text\": \"a\"}]", 1, "no key `label`"},
      {"json", "{\"text\": \"a\"}", 1, "no key `label`"},
      {"json", "{\"text\": null, \"label\": \"x\"}", 1, "must be a string"},
      {"json", "{\"text\": \"a\", \"label\": [1]}", 1, "must be a string"},
  }));
  check_refused(classifier_reader(format), text, line, cause);
}

TEST_CASE("a CSV file gives the clean file's rows, however it was saved") {
  const std::string text = GENERATE(
      as<std::string>(), "\xEF\xBB\xBFtext,label\r\na b,x\r\nc,1\r\n", "text,label\ra b,x\rc,1",
      "text,label\r\r\na b,x\r\r\nc,1\r\r\n", "LABEL|Text\nx|a b\n1|c\n", "text\tlabel\na b\t x\u00A0\nc\t1 \n\n \n",
      "\"text\",\"label\"\n\"a b\",\"x\"\n\"c\",\"1\"", ",text,label,,\n0,a b,x,,\n1,c,1\n");
  CAPTURE(text);
  const auto [dataset, notes] = read_with(classifier_reader("csv"), text);
  CHECK(rows_of(dataset) == Strings{"2: x / a b", "3: 1 / c"});
  CHECK(notes.empty());
}

TEST_CASE("rows that are skipped, truncated or empty are counted, with the first one's line") {
  const auto [text, code, note] = GENERATE(table<std::string, std::string, std::string>({
      {"My table,\n,\ntext,label\na,x\n", "skipped-rows", "1: the reader skips 1 row above the header"},
      {"\na,x\nb,y\ntext,label\nu,z\n", "skipped-rows", "2: the reader skips 2 rows above the header"},
      {"text,label\na b,x\na b c,x\na b c d,x\n", "truncated-text", "3: the length limit truncates 2 of 3 texts"},
      {"text,label\na,1\nb,2\n,3\n", "invalid-data", "4: the reader keeps 1 row with an empty text"},
  }));
  const std::vector<Diagnostic> notes = read_with(classifier_reader("csv", "max_sequence_length: 2"), text).notes;
  CHECK(codes_of(notes) == Strings{code});
  CHECK(placed_messages(notes) == Strings{note});
  CHECK_FALSE(has_errors(notes));
}

TEST_CASE("skip_label_indexing reads labels as class ids") {
  const std::string reader = classifier_reader("csv", "skip_label_indexing: true");
  CHECK(rows_of(read_with(reader, "text,label\na,2\nb, 0.0\n").dataset) == Strings{"2: 2 / a", "3: 0 / b"});
  const std::string label = GENERATE("x", "1.5", "-1", "1e30", "nan", "1 2");
  check_refused(reader, "text,label\na,2\nb," + label, 3, "not a whole number");
}

TEST_CASE("a file without rows is an error that names it") {
  const Scratch scratch;
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto reader = build<DatasetReader>("{" + classifier_reader("csv") + "}", store);
  const std::string file = scratch.write("data", GENERATE("", "\xEF\xBB\xBF\r\n", "text,label\n,\n"));
  const Diagnostic error = error_from([&] { std::ignore = read_for_model(*reader, {file}, Vocabulary(), reporter); });
  CHECK(error.message == "the file has no rows");
  CHECK(error.span.file == file);
}

TEST_CASE("JSON may nest 1000 deep, and no deeper") {
  const auto nested = [](size_t depth) {
    return R"(
{"text": "\"[[", "label": "x", "more": )" +
           std::string(depth - 1, '[') + std::string(depth - 1, ']') + "}";
  };
  CHECK(read_labelled("json", nested(1000)).size() == 1);
  check_refused(classifier_reader("json"), nested(1001), 2, "nests more than 1000 deep");
}

TEST_CASE("a label or tag that training never saw is reported with its line") {
  const Dataset training = read_labelled("csv", "text,label\na,x\nb,y\n");
  CHECK(find_unseen_labels(training, read_labelled("csv", "text,label\nnew,y\n")).empty());
  const auto warnings = find_unseen_labels(training, read_labelled("csv", "text,label\na,x\nb,z\nc,z\n"));
  CHECK(codes_of(warnings) == Strings{"unseen-label"});
  CHECK(placed_messages(warnings) == Strings{"3: the training data has no label `z`"});

  const auto tagged = [](const std::string& text) {
    return read_with("type: 'conll', label_namespace: 'ner_tags'", text).dataset;
  };
  CHECK(placed_messages(find_unseen_labels(tagged("a O\n"), tagged("a O\n\nb B-x\n"))) ==
        Strings{"3: the training data has no label `B-x`"});
}

TEST_CASE("an integer label with and without a decimal point gets a warning") {
  const Dataset dataset = read_labelled("csv", "text,label\na,1\nb,1\nc,1.0\nd,10\n");
  CHECK(placed_messages(find_similar_labels({&dataset})) == Strings{"4: `1.0` and `1` are two classes"});
}

TEST_CASE("a label that is not in the vocabulary is reported with its line") {
  Vocabulary vocabulary;
  vocabulary.add("labels", "green");
  vocabulary.add("tokens", "a");
  const Diagnostic error = error_from([&] { read_labelled("csv", "text,label\nb,green\na,gren\n").index(vocabulary); });
  CHECK(error.span.line == 3);
  CHECK(error.help == "did you mean `green`?");
}

TEST_CASE("labels that only look alike get a warning at the rarer one") {
  const std::string variant = GENERATE("CAFÉ", "cafe\u0301", "café.", "ｃａｆé");
  const Dataset dataset = read_labelled("csv", "text,label\na,café\nb," + variant + "\nc,café\nd,cafe\n");
  const std::vector<Diagnostic> warnings = find_similar_labels({&dataset});
  REQUIRE(codes_of(warnings) == Strings{"similar-labels"});
  CHECK(warnings[0].message == "`" + variant + "` and `café` are two classes");
  CHECK(warnings[0].span.line == 3);
}

TEST_CASE("the public data sets are read in full") {
  const auto [file, options, rows] = GENERATE(table<std::string, std::string, size_t>({
      {"banking77/train.csv", "label_key: 'category'", 10003},
      {"sst2/train_glue_phrases.tsv", "text_key: 'sentence'", 67349},
      {"sick/SICK_test_annotated.txt",
       "text_key: 'sentence_A', text_pair_key: 'sentence_B', label_key: 'entailment_judgment'", 4927},
  }));
  const Path path = test_data() / "data" / file;
  CHECK(read_labelled("csv", text_of(path), options).size() == rows);
}

}  // namespace trainer::test
