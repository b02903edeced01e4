#include <fmt/format.h>

#include "tests/support/tables.h"

namespace trainer::test {

TEST_CASE_METHOD(TableWorkspace, "compare prints the runs' scores beside the config keys that differ") {
  const Run first = train("words");
  const Run second = train("words", "", 0, {"-o", "trainer.optimizer.lr=0.5", "-o", "model.namespace=a\x1b[2J"});
  train("words", "", 0, {"--dry-run"});
  const auto accuracy = [](const Run& run) { return run.metrics().at("best_validation_accuracy").get<double>(); };
  CHECK(output_of({"compare", "run1", "run2", "run3", "--metric", "best_validation_accuracy"}) ==
        fmt::format("                          run1      run2        run3\n"
                    "status                    finished  finished    unfinished\n"
                    "best_validation_accuracy  {:.4f}    {:.4f}      -\n\n"
                    "model.namespace           -         a\\u001b[2J  -\n"
                    "trainer.optimizer.lr      0.1       0.5         0.1\n",
                    accuracy(first), accuracy(second)));

  const Json runs = parse_json(output_of({"compare", "run1", "run2", "--json"}));
  CHECK(runs.at(0).at("config") == Json{{"trainer.optimizer.lr", 0.1}});
  CHECK(runs.at(1).at("scores").at("best_validation_loss") == second.metrics().at("best_validation_loss"));
  CHECK_THAT(run({"compare", "run1", "bert/none"}).err, ContainsSubstring("`bert/none` is not a run's folder"));
  CHECK_THAT(run({"compare", "run1", "--metric", "validation_los"}).err,
             ContainsSubstring("did you mean `validation_loss`?"));
}

}  // namespace trainer::test
