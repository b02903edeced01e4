#include "trainer/predictor.h"

#include <future>

#include "tests/support/paths.h"
#include "tests/support/recorded.h"
#include "tests/support/tables.h"

namespace trainer::test {

TEST_CASE_METHOD(TableWorkspace, "a Predictor gives what predict prints, from any thread and after a mistake") {
  const Run trained = train_on_column("Colours");
  write("new.jsonl", "{\"Body\": \"the red box\"}\n{\"Body\": \"so\\nblue\"}\n");
  const std::vector<Json> expected = json_lines(output_of({"predict", trained.folder, "new.jsonl", "--probabilities"}));
  const Predictor predictor(trained.folder, {.probabilities = true});

  const Diagnostic mistake =
      error_from([&] { std::ignore = predictor.predict_batch({{{"Body", "a"}}, {{"body", "b"}}}); });
  CHECK(mistake.span.line == 2);
  CHECK(error_from([&] { std::ignore = predictor.predict("text"); }).code == Code::invalid_data);
  check_close(predictor.predict_batch(json_lines(text_of(path() / "new.jsonl"))), expected, 1e-6);
  CHECK(predictor.predict_batch({}).empty());
  std::vector<Json> from_file;
  predictor.predict_file(*this / "new.jsonl", [&](const Json& row) { from_file.push_back(row); });
  check_close(from_file, expected, 1e-6);

  auto other = std::async(std::launch::async, [&] { return predictor.predict_text("so\nblue"); });
  check_close(predictor.predict({{"Body", "the red box"}}), expected[0], 1e-5);
  check_close(other.get(), expected[1], 1e-5);
  CHECK(error_from([&] { const Predictor absent(*this / "bert/none.tar.gz"); }).code == Code::unreadable_file);
}

TEST_CASE_METHOD(TableWorkspace, "the Predictor example prints a label for each of its arguments") {
  const Run trained = train("words", "'trainer.num_epochs': 5");
  const Outcome outcome =
      Process({Path(kBinaryFolder) / "classify", trained.folder, "red sky", "so blue"}, path()).wait();
  CHECK(outcome.out == "red\nblue\n");
}

}  // namespace trainer::test
