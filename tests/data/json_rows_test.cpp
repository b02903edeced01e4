#include "tests/data/reading.h"

namespace trainer::test {
namespace {

/// The label that a JSON value becomes.
std::string label_for(const std::string& value) {
  const Dataset dataset = read_with(classifier_reader("json"), R"({"text": "a", "label": )" + value + "}").dataset;
  return spelled_row(dataset.columns().at("label"), 0);
}

}  // namespace

TEST_CASE("a JSON array gives the rows of JSON lines") {
  const auto [text, first, second] = GENERATE(table<std::string, int, int>({
      {R"([{"text": "a ], \"", "label": "x"}, {"text": "b", "label": "y", "more": [{}]}])", 1, 1},
      {"[\n  {\n    \"text\": \"a ], \\\"\",\n    \"label\": \"x\"\n  },\n  {\"text\": \"b\", \"label\": \"y\"}\n]\n",
       2, 6},
  }));
  CHECK(rows_from(classifier_reader("json"), text) ==
        Strings{fmt::format("{}: x / a ], \"", first), fmt::format("{}: y / b", second)});
  CHECK(rows_from(classifier_reader("csv"), text, Purpose::prediction).size() == 2);
}

TEST_CASE("a JSON array may be one line of any length") {
  const std::string row = R"({"text": "a", "label": "x", "more": ")" + std::string(size_t{1} << 20U, 'b') + "\"}";
  const Scratch scratch;
  const std::string file = scratch.write("data", "[" + join(Strings(17, row), ",") + "]");
  RecordingReporter reporter;
  PretrainedStore store(reporter);
  const auto reader = build<DatasetReader>("{" + classifier_reader("json") + "}", store);
  CHECK(reader->read_location(file, Purpose::supervision, reporter, {}).size() == 17);
}

TEST_CASE("a malformed JSON array is reported with its line and cause") {
  const auto [end, line, cause] = GENERATE(table<std::string, int, std::string>({
      {"", 1, "never closed"},
      {",\n]", 2, "an extra comma"},
      {"]\nmore", 2, "after the end"},
      {",\n3]", 2, "object"},
      {",\n{\"text\":\n}]", 3, "not valid JSON"},
  }));
  check_refused(classifier_reader("json"), R"([{"text": "a", "label": "x"})" + end, line, cause);
}

TEST_CASE("Python's NaN and Infinity are accepted in keys that are not read") {
  const std::string reader = classifier_reader("json");
  CHECK(rows_from(reader, R"({"a": NaN, "text": "NaN Infinity", "b": [-Infinity,Infinity], "label": "x"})") ==
        Strings{"1: x / NaN Infinity"});
  check_refused(reader, R"({"text": NaN, "label": "x"})", 1, "`text` must be a string, but is NaN");
  check_refused(reader, R"({"text": "a", "label": NaN})", 1, "`label` must be a string, but is NaN");
}

TEST_CASE("equal JSON numbers are one label, and a table's cells stay text") {
  for (const char* value : {"100000", "100000.0", "1e5", "1.0E+5", "\"100000\""}) CHECK(label_for(value) == "100000");
  for (const char* value : {"0", "-0.0", "0e3"}) CHECK(label_for(value) == "0");
  for (const char* value : {"0.5", "5e-1", "0.50"}) CHECK(label_for(value) == "0.5");
  const std::string large = "1" + std::string(30, '0');
  for (const std::string& value : {large, large + ".0", std::string("1e30")}) CHECK(label_for(value) == large);
  for (const std::string& value : {std::string("9007199254740993"), large + "1"}) {
    CHECK(label_for(value) == value);
    CHECK(label_for(value + ".0") == value);
  }
  CHECK(rows_from(classifier_reader("csv"), "text,label\na,1e5\nb,100000.0\n") ==
        Strings{"2: 1e5 / a", "3: 100000.0 / b"});
}

TEST_CASE("a number matches its spelling in a vocabulary from the first release") {
  Vocabulary vocabulary;
  vocabulary.add("tokens", "a");
  for (const char* label : {"7", "1e+05"}) vocabulary.add("labels", label);
  Dataset dataset = read_with(classifier_reader("json"), R"({"text": "a", "label": 100000.0})").dataset;
  dataset.index(vocabulary);
  CHECK(dataset.columns().at("label").row(0)[0] == 1);
}

}  // namespace trainer::test
