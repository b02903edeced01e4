// Class weights, multi-label classification and regression, in end-to-end runs.

#include "tests/support/configs.h"
#include "tests/support/tables.h"
#include "trainer/models/model.h"

namespace trainer::test {

TEST_CASE_METHOD(TableWorkspace,
                 "each problem type trains on three ranks as in one process, and its archive reproduces its scores") {
  const auto [column, weights] = GENERATE(std::pair<std::string, std::string>("Team", "'balanced'"),
                                          std::pair<std::string, std::string>("Colours", "{blue: 3}"),
                                          std::pair<std::string, std::string>("Price", "null"));
  CAPTURE(column);
  const std::string common = "'model.class_weights': " + weights + ",";
  const Run ranks = train_on_column(column, common + on_ranks(3));
  check_same_result(ranks, train("made", kTwoEpochsOfSgd + common + "'trainer.num_gradient_accumulation_steps': 3"));
  const Json scores = parse_json(output_of({"evaluate", ranks.folder, "table_dev.csv"}));
  CHECK(scores.size() >= 3);
  for (const auto& [name, value] : scores.items()) {
    CHECK_THAT(value.get<double>(), WithinRel(ranks.metrics().at("best_validation_" + name).get<double>(), 1e-6));
  }
}

TEST_CASE_METHOD(TableWorkspace, "with class weights, two batches in a step give the update of one large batch") {
  const std::string common =
      "'model.class_weights': {red: 0.2, green: 5}, 'data_loader.shuffle': false, 'trainer.num_epochs': 1,";
  const Run large = train("words", common + "'data_loader.batch_size': 8");
  const Run small = train("words", common + "'trainer.num_gradient_accumulation_steps': 2");
  CHECK(largest_difference(large.weights(), small.weights()) < 1e-5);
  CHECK(large.metrics().contains("validation_macro_f1"));
  CHECK(std::ranges::is_permutation(json_of(large.weights().at("problem.class_weights")), Json{0.2F, 1.0, 5.0}));
}

TEST_CASE_METHOD(TableWorkspace, "a bag of words learns a multi-label task, and a regression on unscaled prices") {
  const auto learned = [&](const std::string& problem, const std::string& keys) {
    return train(
        "words",
        "train_data_path: 'table.csv', validation_data_path: 'table_dev.csv', 'trainer.num_epochs': 12,"
        "'trainer.optimizer': {type: 'adam', lr: 0.03}, 'dataset_reader.text_key': 'Body', 'model.problem_type': '" +
            problem + "', 'dataset_reader.problem_type': '" + problem + "'," + keys);
  };
  const Run labels = learned("multi_label_classification", "'dataset_reader.label_keys': ['red', 'green', 'blue']");
  CHECK(labels.metrics().at("best_validation_macro_f1") == 1);
  write("new.csv", "Body\nthe a red is sky blue\nthe a is sky\n");
  const std::vector<Json> rows = json_lines(output_of({"predict", labels.folder, "new.csv"}));
  CHECK(std::ranges::is_permutation(rows.at(0).at("labels"), Json{"red", "blue"}));
  CHECK(rows.at(1).at("labels") == Json::array());
  CHECK(json_lines(output_of({"predict", labels.folder, "new.csv", "-o", "model.threshold=1e-30"}))
            .at(1)
            .at("labels")
            .size() == 3);

  const Run prices = learned("regression", "'dataset_reader.label_key': 'Price'");
  CHECK(prices.metrics().at("best_validation_pearson") > 0.99);
  CHECK_THAT(json_lines(output_of({"predict", prices.folder, "new.csv"})).at(0).at("score").get<double>(),
             WithinAbs(1700, 50));
}

TEST_CASE_METHOD(TableWorkspace, "mistakes in the options of a problem type are reported before step 1") {
  CHECK_THAT(train("words", "'model.class_weights': {gren: 2}", 2).err,
             ContainsSubstring("the data has no label `gren`") && ContainsSubstring("did you mean `green`?"));
  CHECK_THAT(train("words", "'model.problem_type': 'regression'", 2).err,
             ContainsSubstring(
                 "the model's `problem_type` is 'regression', but the reader's is 'single_label_classification'"));
  const auto codes_for = [&](const std::string& overrides) {
    return codes_of(findings_in(read_source(*this / "words.jsonnet"), {"{" + overrides + "}"}));
  };
  CHECK(codes_for("'model.threshold': 0.3") == Strings{"conflicting-options"});
  CHECK(codes_for("'model.class_weights': 'balanced', 'model.problem_type': 'regression'") ==
        Strings{"conflicting-options"});
  CHECK(codes_for("'model.class_weights': {red: 0}") == Strings{"out-of-range"});
  CHECK(codes_for("'model.class_weights': 'even'") == Strings{"wrong-type"});
  CHECK(codes_for("validation_split: 0.1") == Strings{"conflicting-options"});
  CHECK(codes_for("validation_split: 0.9, validation_data_path: null") == Strings{"out-of-range"});
}

}  // namespace trainer::test
