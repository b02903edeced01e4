#include "trainer/init/init.h"

#include <fmt/format.h>

#include "tests/support/configs.h"
#include "tests/support/tables.h"
#include "trainer/base/wording.h"
#include "trainer/init/recipe.h"

namespace trainer::test {
namespace {

struct Initializing : TableWorkspace {
  RecordingReporter reporter;

  /// The evaluated config for a file with this content.
  Json config_for(const std::string& content, InitOptions options = {}) {
    options.data = write("data", content);
    options.model = *this / "bert";
    return Config({"made", initial_config(options, builtin_registry(), reporter)}).value();
  }

  /// The keys of its reader that depend on the data.
  Json reader_for(const std::string& content, const InitOptions& options = {}) {
    Json reader = config_for(content, options).at("dataset_reader");
    for (const char* key : {"tokenizer", "token_indexers"}) reader.erase(key);
    return reader;
  }

  Diagnostic refusal(const std::string& content, const InitOptions& options = {}) {
    return error_from([&] { config_for(content, options); });
  }
};

/// `header`, and 60 rows that fill `pattern` with a text and each of `labels` in turn.
std::string rows_with(const std::string& header, const Strings& labels, const std::string& pattern = "{0}\t{1}\n") {
  std::string text = header;
  for (size_t row = 0; row < 60; ++row) {
    text += fmt::format(fmt::runtime(pattern), fmt::format("the old box is number {}", row),
                        labels[row % labels.size()], row);
  }
  return text;
}

}  // namespace

TEST_CASE_METHOD(Initializing, "init infers the task from the labels") {
  const std::vector<std::tuple<Strings, Json, Json>> cases = {
      {{"a", "b"}, nullptr, nullptr},
      {{"O", "O", "O", "O", "O", "A"}, nullptr, nullptr},
      {{"0", "1", "2"}, nullptr, nullptr},
      {{"1", "2"}, nullptr, nullptr},
      {{"Food, drink", "Travel"}, nullptr, nullptr},
      {{"0.5", "2", "-1"}, "regression", nullptr},
      {{"1.250", "-0,5", "2"}, "regression", nullptr},
      {{"1,250", "0.5", "2,000.5"}, "regression", nullptr},
      {{"a", "a,b", "b", ""}, "multi_label_classification", nullptr},
      {{"a|b, c", "a", "b, c|d", "d"}, "multi_label_classification", "|"},
      {{"0", "1,2", "0,1,2"}, "multi_label_classification", nullptr},
      {{"['a']", "['a', 'b']", "[]"}, "multi_label_classification", nullptr}};
  for (const auto& [labels, problem, delimiter] : cases) {
    CAPTURE(labels);
    const Json config = config_for(rows_with("Body\tTeam\n", labels));
    CHECK(config["dataset_reader"].value("problem_type", Json()) == problem);
    CHECK(config["model"].value("problem_type", Json()) == problem);
    CHECK(config["dataset_reader"].value("label_delimiter", Json()) == delimiter);
  }
}

TEST_CASE_METHOD(Initializing, "init suggests a flag for ambiguous data, and that flag works") {
  const std::vector<std::pair<Strings, std::string>> cases = {{{"1", "2", "3", "4", "5"}, "regression"},
                                                              {{"1", "2", "3", "4", "5"}, "classification"},
                                                              {{"950,000", "1,250,000", "80"}, "regression"},
                                                              {{"$4.50", "13%"}, "classification"},
                                                              {{"1,5", "2", "3,5"}, "regression"},
                                                              {{"1,5", "2", "3,5"}, "multi-label"},
                                                              {{"a,b", "a,c", "d"}, "multi-label"}};
  for (const auto& [labels, task] : cases) {
    CAPTURE(labels, task);
    const std::string table = rows_with("text\tlabel\n", labels);
    CHECK_THAT(refusal(table).help, ContainsSubstring("`--task " + task + "`"));
    CHECK(config_for(table, {.data = {}, .task = task})["model"]
              .value("problem_type", "classification")
              .starts_with(task.substr(0, 5)));
  }
  CHECK_THAT(refusal(rows_with("A,B,label\n", {"x", "y"}, "{0},{0},{1}\n")).help, ContainsSubstring("`--text`"));
  CHECK_THAT(refusal(rows_with("text,A,B\n", {"x", "y"}, "{0},{1},{1}\n")).help, ContainsSubstring("`--label`"));
  const std::string latin = rows_with("text\tlabel\n", {"caf\xE9", "b"});
  CHECK_THAT(refusal(latin).help, ContainsSubstring("`--encoding`"));
  CHECK_THAT(refusal(rows_with("text\tlabel\n", {"a", "b"}) + '\0').help, ContainsSubstring("`--encoding`"));
  CHECK(reader_for(latin, {.data = {}, .encoding = "latin1"}).at("encoding") == "latin1");
}

TEST_CASE_METHOD(Initializing, "init finds the columns by name, by number and by their content") {
  const Json named = {{"type", "text_classification_csv"}, {"text_key", "It's \"Body\""}, {"label_key", "Team"}};
  const std::string table =
      rows_with("Tickets of May\n\nid;\"It's \"\"Body\"\"\";Team\n", {"a", "b"}, "{2};{0};{1}\r\n");
  CHECK(reader_for(table) == named);
  CHECK(reader_for(table, {.data = {}, .texts = {"1"}, .labels = {"team"}}) == named);
  CHECK(reader_for(table, {.data = {}, .texts = {"1"}, .labels = {"-1"}}) == named);
  CHECK(reader_for(rows_with("", {"a", "b"}, "{1},{0}\n")) ==
        Json{{"type", "text_classification_csv"}, {"header", false}, {"text_column", 1}, {"label_column", 0}});
  CHECK(reader_for(rows_with("A,B,label\n", {"x", "y"}, "{0},{0},{1}\n"), {.data = {}, .texts = {"B", "A"}})
            .at("text_pair_key") == "A");
  CHECK(reader_for(rows_with("id,comment,x,y,z\n", {"0,1,0", "1,0,1"}, "{2},{0},{1}\n")).at("label_keys") ==
        Json{"x", "y", "z"});
  CHECK(reader_for(rows_with("", {"[\"a\"]", "[]"}, "{{\"id\": {2}, \"body\": \"{0}\", \"tags\": {1}}}\n")) ==
        Json{{"type", "text_classification_json"},
             {"text_key", "body"},
             {"label_key", "tags"},
             {"problem_type", "multi_label_classification"}});
  CHECK(reader_for(text_of(path() / "entities.jsonl")).at("type") == "entities_json");
  CHECK(reader_for(rows_with("", {"O", "B-X"}, "the O\nbox {1}\n\n")) == Json{{"type", "conll"}});
  CHECK(reader_for(rows_with("", {"O", "B-X"}, "the O\nbox {1}\n\n"), {.data = {}, .labels = {"1"}}) ==
        Json{{"type", "conll"}, {"label_column", 1}});
  reporter.lines.clear();
  config_for(rows_with("question,sentence,x,y,z\n", {"0,1,0", "1,0,0"}, "{0},{0},{1}\n"));
  CHECK_THAT(join(reporter.lines, "\n"),
             ContainsSubstring("Unused   `question`") && ContainsSubstring("the label `z`, which no row has"));
}

TEST_CASE_METHOD(Initializing, "init's errors name the columns, the row and the class") {
  CHECK_THAT(init({"table.csv", "--text", "Body", "--label", "Tean"}, 2).err,
             ContainsSubstring("there is no column `Tean` for `--label`") &&
                 ContainsSubstring("did you mean `Team`?") &&
                 ContainsSubstring("`Id`, `Body`, `Team`, `Colours`, `red`, `green`, `blue` and `Price`"));
  const Diagnostic word = refusal(rows_with("text\tscore\n", {"0.5", "2"}) + "the box\tn/a\n");
  CHECK(word.message == "`score` must be a number, but is `n/a`");
  CHECK(word.span.line == 62);
  CHECK(refusal(rows_with("text\tscore\n", {"0.5", "2", "N/A"})).span.line == 4);
  const std::string word_lists = rows_with("tokens,ner_tags\n", {"'O'"}, "\"['a', '{2}']\",\"[{1}, 'B-X']\"\n");
  for (const Diagnostic& error : {refusal(word_lists), refusal(word_lists, {.data = {}, .task = "tagging"}),
                                  refusal(rows_with("text\tlabel\n", {"[[0, 3, 'X']]"}))}) {
    CHECK_THAT(error.message, ContainsSubstring("tagging needs JSON lines"));
  }
  CHECK_THAT(refusal(rows_with("text\tlabel\n", {"a"})).message, ContainsSubstring("too few to train a classifier"));
  CHECK_THAT(refusal("text,label\n").message, ContainsSubstring("no rows"));
  CHECK_THAT(refusal("text,label\nthe box,a\nthe sky,b\n").message, ContainsSubstring("only 2 rows"));

  config_for(rows_with("text\tlabel\n", {"Spam", "spam", "ham"}));
  CHECK(codes_of(reporter.diagnostics) == Strings{"similar-labels"});

  write("rare.csv", rows_with("text\tlabel\n", {"a", "b"}) + "the box\tc\n");
  CHECK_THAT(init({"rare.csv"}).err, ContainsSubstring("a class with one row is too rare to split: `c`"));
  CHECK_THAT(train("made", "", 0, {"--dry-run"}).err, ContainsSubstring("note[rare-class]"));
  CHECK_THAT(train("made", "validation_split: 0.1", 2).err, ContainsSubstring("error[rare-class]: the class `c`"));
}

TEST_CASE_METHOD(Initializing, "init weights imbalanced classes, uses the GPUs, and chooses a model for the language") {
  Strings uneven(12, "a");
  uneven.front() = "b";
  const Json config = config_for(rows_with("text\tlabel\n", uneven), {.data = {}, .gpus = 8});
  CHECK(config["model"].at("class_weights") == "balanced");
  CHECK(config["trainer"].at("validation_metric") == "+macro_f1");
  CHECK(config.at("distributed").at("cuda_devices") == Json{0, 1});
  CHECK(config["data_loader"].at("batch_size") == 8);
  const Json even = config_for(rows_with("text\tlabel\n", {"a", "b"}), {.data = {}, .gpus = 1});
  CHECK_FALSE((even["model"].contains("class_weights") || even.contains("distributed")));

  CHECK(is_english({"My parcel never came.", "Where is the nearest branch?"}));
  CHECK_FALSE(is_english({"Mein Paket ist nie angekommen.", "Wo ist die nächste Filiale?"}));
  CHECK_FALSE(is_english({"我的包裹一直没有到。"}));
}

TEST_CASE_METHOD(TableWorkspace, "init, train and predict go from entities in JSON lines to offsets in new texts") {
  CHECK_THAT(init({"entities.jsonl"}).err, ContainsSubstring("tagging: one of 2 tags"));
  const Run run = train("made", "'trainer.optimizer.lr': 0.01");
  CHECK(run.metrics().at("best_validation_f1-measure-overall") == 1);
  write("new.jsonl", R"({"data": {"a": 1}, "text": "the  sky\u2003green is old blue"})");
  CHECK(json_lines(output_of({"predict", run.folder, "new.jsonl"})).at(0).at("entities") ==
        Json{{{"label", "COLOUR"}, {"start", 9}, {"end", 14}, {"text", "green"}},
             {{"label", "COLOUR"}, {"start", 22}, {"end", 26}, {"text", "blue"}}});
  write("new.csv", "n,text\n1,the sky green is old\n");
  CHECK(output_of({"predict", run.folder, "new.csv", "--format", "csv"}) ==
        "n,text,entities\n"
        R"(1,the sky green is old,"[{""end"":13,""label"":""COLOUR"",""start"":8,""text"":""green""}]")"
        "\n");
}

}  // namespace trainer::test
