// The single-label, multi-label and regression metrics, against scikit-learn and SciPy.

#include "tests/support/recorded.h"
#include "tests/support/tables.h"
#include "trainer/base/wording.h"
#include "trainer/data/random.h"
#include "trainer/metrics/macro_f1.h"
#include "trainer/metrics/multi_label_f1.h"
#include "trainer/metrics/regression_scores.h"
#include "trainer/models/model.h"

namespace trainer::test {
namespace {

constexpr double kDoubleRounding = 1e-12;

/// Multiples of 1/`steps` below 1, so that there are ties.
torch::Tensor random_steps(int64_t rows, int64_t columns, uint64_t steps, Random& random) {
  std::vector<float> values(static_cast<size_t>(rows * columns));
  for (float& value : values) value = static_cast<float>(random.next() % steps) / static_cast<float>(steps);
  return torch::tensor(values).view({rows, columns});
}

/// Each of `ranks` metrics gets its share of the rows, in uneven batches. Their states are serialized to merge.
template <class Type>
Type merged_metric(const Type& blank, const torch::Tensor& predicted, const torch::Tensor& gold, size_t ranks) {
  std::vector<Type> parts(ranks, blank);
  for (int64_t first = 0, batch = 0; first < gold.size(0); first += 7, ++batch) {
    parts[static_cast<size_t>(batch) % ranks].update(predicted.slice(0, first, first + 7),
                                                     gold.slice(0, first, first + 7));
  }
  Type all = blank;
  for (const Type& part : parts) all.merge(parse_json(to_text(part.state())));
  return all;
}

Json reference_scores(const Json& cases) {
  const Scratch scratch;
  run_reference("scores.py", {scratch.write("cases", to_text(cases)), scratch / "scores"});
  return json_in(scratch / "scores");
}

void check_scores(const Json& ours, const Json& theirs, const Strings& names, double bound = kDoubleRounding) {
  for (const std::string& name : names) {
    CAPTURE(name);
    const double expected = std::stod(theirs.at(name).get<std::string>());
    CHECK_THAT(ours.at(name).get<double>(), WithinAbs(expected, bound * std::max(1.0, std::abs(expected))));
  }
}

/// Class 4 is only predicted and class 5 never occurs. Label 3 is rare, and label 4 never occurs.
void check_synthetic_scores(const std::function<Json(const Json&)>& reference) {
  constexpr int64_t kRows = 200;
  Random random{5};
  const torch::Tensor classes = (4 * random_steps(kRows, 1, 4, random)).flatten().to(torch::kInt64);
  const torch::Tensor logits = random_steps(kRows, 6, 1U << 16U, random) + (0.3 * torch::one_hot(classes, 6)) -
                               torch::tensor({0, 0, 0, 0, 0, 9});
  const torch::Tensor labels = random_steps(kRows, 5, 100, random).lt(torch::tensor({0.5, 0.3, 0.15, 0.02, 0.0}));
  const torch::Tensor probabilities = ((100 * random_steps(kRows, 5, 128, random) * 0.7).round() + (30 * labels)) / 100;
  const torch::Tensor values = 1e4 + random_steps(kRows, 1, 8, random).flatten();
  const torch::Tensor predictions = values + random_steps(kRows, 1, 16, random).flatten();

  Json by_ranks = Json::array();
  const torch::Tensor thresholds = torch::full({5}, 0.5);
  for (const size_t ranks : {1U, 3U}) {
    const MultiLabelF1 f1 = merged_metric(MultiLabelF1(thresholds), probabilities, labels, ranks);
    thresholds.copy_(f1.best_thresholds());
    Scores scores = f1.scores();
    scores["shortfall"] = 0;
    by_ranks.push_back({{"single_label", merged_metric(MacroF1(6), logits.argmax(1), classes, ranks).scores()},
                        {"multi_label", scores},
                        {"regression", merged_metric(RegressionScores(), predictions, values, ranks).scores()}});
  }
  CHECK(by_ranks[0] == by_ranks[1]);
  CHECK(thresholds[3].equal(thresholds[4]));
  const Json expected = reference({{"single_label", {json_of(classes), json_of(logits.to(torch::kFloat64).softmax(1))}},
                                   {"multi_label", {json_of(labels), json_of(probabilities), json_of(thresholds)}},
                                   {"regression", {json_of(values), json_of(predictions)}}});
  check_scores(by_ranks[1]["single_label"], expected["single_label"], {"macro_f1"});
  check_scores(by_ranks[1]["multi_label"], expected["multi_label"], {"macro_f1", "micro_f1", "shortfall"});
  check_scores(by_ranks[1]["regression"], expected["regression"], {"rmse", "pearson", "spearman"});
}

/// A run's predictions for `table_dev.csv`, beside that file's values of `column`, as scores.py takes them.
Json case_of_run(const TableWorkspace& workspace, const Run& run, const std::string& column) {
  const Strings labels = column == "Price" ? Strings() : split(text_of(run.folder / "vocabulary/labels.txt"), '\n');
  Json gold;
  Json predicted;
  for (const Json& row :
       json_lines(workspace.output_of({"predict", run.folder, "table_dev.csv", "--id", column, "--batch-size", "8"}))) {
    const std::string cell = row.at("id");
    predicted.push_back(row.at(column == "Price" ? "score" : "probs"));
    if (column == "Price") gold.push_back(std::stod(cell));
    if (column == "Team") gold.push_back(std::ranges::find(labels, cell) - labels.begin());
    if (column != "Colours") continue;
    Json& bits = gold.emplace_back();
    for (size_t id = 0; id < 3; ++id) bits.push_back(std::ranges::count(split(cell, ';'), labels[id]));
  }
  Json arguments = Json::array({gold, predicted});
  if (column == "Colours") arguments.push_back(json_of(run.weights().at("problem.thresholds")));
  return arguments;
}

}  // namespace

TEST_CASE("F1, RMSE and correlations are those recorded from scikit-learn and SciPy, on one rank and on three") {
  check_synthetic_scores([](const Json&) { return json_in(recorded("scores.json")); });
}

TEST_CASE("F1, RMSE and correlations equal scikit-learn's and SciPy's", "[live][records]") {
  check_synthetic_scores([](const Json& cases) {
    Json scores = reference_scores(cases);
    record("scores.json", scores);
    return scores;
  });
}

TEST_CASE("a correlation with a constant is 0, and so is every score of no rows") {
  RegressionScores scores;
  CHECK(scores.scores() == Scores{{"pearson", 0}, {"rmse", 0}, {"spearman", 0}});
  scores.update(torch::tensor({1.0F, 1.0F}), torch::tensor({0.0F, 2.0F}));
  CHECK(scores.scores() == Scores{{"pearson", 0}, {"rmse", 1}, {"spearman", 0}});
}

TEST_CASE_METHOD(TableWorkspace,
                 "a run's scores equal scikit-learn's and SciPy's of its predictions, on one rank and on three",
                 "[live]") {
  const int ranks = GENERATE(1, 3);
  const std::vector<std::tuple<std::string, std::string, Strings>> cases = {
      {"Team", "single_label", {"accuracy", "macro_f1"}},
      {"Colours", "multi_label", {"macro_f1", "micro_f1"}},
      {"Price", "regression", {"rmse", "pearson", "spearman"}}};
  for (const auto& [column, name, metrics] : cases) {
    CAPTURE(ranks, column);
    const Run run = train_on_column(column, on_ranks(ranks) + "validation_data_loader: {batch_size: 8}");
    Json best;
    for (const std::string& metric : metrics) best[metric] = run.metrics().at("best_validation_" + metric);
    check_scores(best, reference_scores({{name, case_of_run(*this, run, column)}})[name], metrics);
  }
}

TEST_CASE_METHOD(TableWorkspace, "balanced class weights give scikit-learn's weighted loss", "[live]") {
  const Run run = train_on_column("Team", "'model.class_weights': 'balanced', train_data_path: 'table_dev.csv'");
  const Json scores = parse_json(output_of({"evaluate", run.folder, "table_dev.csv", "--batch-size", "43"}));
  check_scores({{"balanced_loss", scores.at("loss")}},
               reference_scores({{"single_label", case_of_run(*this, run, "Team")}})["single_label"], {"balanced_loss"},
               1e-6);
}

}  // namespace trainer::test
