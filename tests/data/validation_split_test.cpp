#include "trainer/data/validation_split.h"

#include <set>

#include "tests/data/reading.h"
#include "trainer/data/batch.h"

namespace trainer::test {
namespace {

struct Splitting {
  Vocabulary vocabulary;
  RecordingReporter reporter;
  std::shared_ptr<Dataset> data;

  /// A row for each of `labels`, whose text is its number.
  explicit Splitting(const Strings& labels, const std::string& options = "") {
    std::string table = "text;label\n";
    for (size_t row = 0; row < labels.size(); ++row) table += fmt::format("{};{}\n", row, labels[row]);
    data = std::make_shared<Dataset>(read_with(classifier_reader("csv", options), table).dataset);
    VocabularyCounter counter;
    data->count_words(counter);
    for (const std::string& name_space : counter.namespaces()) {
      for (const auto& [word, times] : counter.by_frequency(name_space)) vocabulary.add(name_space, word);
    }
    data->index(vocabulary);
  }

  [[nodiscard]] Rows rows_in(const BatchSource& part) const {
    const Batch batch = part.batch(all_rows(part), torch::kCPU);
    Rows rows;
    for (int64_t i = 0; i < batch.size(); ++i) rows.push_back(std::stoul(batch.text_of_row(i, vocabulary)));
    return rows;
  }

  /// Checks that each row is in one part.
  Rows held_out(double fraction, int64_t seed, bool keeps_rare = false) {
    const SplitData parts = split_off_validation(data, vocabulary, {{}, fraction, keeps_rare}, seed, reporter);
    Rows all;
    std::ranges::merge(rows_in(*parts.train), rows_in(*parts.validation), std::back_inserter(all));
    CHECK(all == all_rows(*data));
    return rows_in(*parts.validation);
  }
};

Strings repeated_labels(const std::map<std::string, size_t>& counts) {
  Strings labels;
  for (const auto& [label, count] : counts) labels.insert(labels.end(), count, label);
  return labels;
}

}  // namespace

TEST_CASE("a validation split gives each class its share, and depends on the seed alone") {
  const std::map<std::string, size_t> counts = {{"a", 300}, {"b", 47}, {"c", 11}, {"d", 2}};
  const Strings labels = repeated_labels(counts);
  const double fraction = GENERATE(0.1, 0.25, 0.5);
  Splitting splitting(labels);
  const Rows rows = splitting.held_out(fraction, 1);
  CHECK(std::ssize(rows) == std::llround(360 * fraction));
  for (const auto& [label, count] : counts) {
    const auto held = static_cast<double>(std::ranges::count(rows, label, [&](size_t row) { return labels[row]; }));
    CHECK(std::abs(held - (fraction * static_cast<double>(count))) < 1);
    CHECK(held < static_cast<double>(count));
  }
  CHECK(rows == Splitting(labels).held_out(fraction, 1));
  CHECK(rows != splitting.held_out(fraction, 2));
}

TEST_CASE("a validation split covers the range of scores, and a row's rarest label") {
  Strings scores;
  for (int row = 0; row < 100; ++row) scores.push_back(std::to_string(row * 37 % 100));
  std::set<int> tens;
  for (const size_t row : Splitting(scores, "problem_type: 'regression'").held_out(0.1, 1)) {
    tens.insert(std::stoi(scores[row]) / 10);
  }
  CHECK(tens.size() == 10);

  const Strings labels = repeated_labels({{"", 30}, {"a", 100}, {"a,rare", 10}});
  for (int64_t seed = 0; seed < 5; ++seed) {
    const Rows rows = Splitting(labels, "problem_type: 'multi_label_classification'").held_out(0.2, seed);
    CHECK(std::ranges::count(rows, "a,rare", [&](size_t row) { return labels[row]; }) == 2);
  }
}

TEST_CASE("a class that is too rare to split is reported, and may be kept for training") {
  Splitting splitting(repeated_labels({{"a", 20}, {"typo", 1}}));
  const Diagnostic error = error_from([&] { splitting.held_out(0.5, 1); });
  CHECK(error.code == Code::rare_class);
  CHECK(placed_messages({error}) == Strings{"22: the class `typo` has only one row, which is too few to split"});
  CHECK(std::ranges::count(splitting.held_out(0.5, 1, /*keeps_rare=*/true), 20U) == 0);
  CHECK(codes_of(splitting.reporter.diagnostics) == Strings{"rare-class"});
  CHECK_THAT(error_from([&] { splitting.held_out(0.01, 1, true); }).message,
             ContainsSubstring("no row to validate on"));
}

}  // namespace trainer::test
