#include "tests/support/process.h"
#include "tests/support/recorded.h"

namespace trainer::test {
namespace {

/// `folder` is the output of `fine_tuned.py`.
void check_fine_tuned_archives(const Path& folder) {
  const Json expected = json_in(folder / "expected.json");
  REQUIRE(expected.size() == 2);
  for (const auto& [archive, predictions] : expected.items()) {
    const Outcome outcome = run_trainer({"predict", archive, "questions.jsonl"}, folder);
    INFO(archive << "\n" << outcome.err);
    REQUIRE(outcome.status == 0);
    Json ours = Json::array();
    for (const Json& row : json_lines(outcome.out)) {
      ours.push_back({{"label", row.at("label")}, {"probs", row.at("probs")}, {"token_ids", row.at("token_ids")}});
    }
    check_close(ours, predictions, 1e-5);
  }
}

}  // namespace

TEST_CASE("recorded archives that AllenNLP fine-tuned with from_archive predict as they do there") {
  check_fine_tuned_archives(recorded("fine_tuned"));
}

TEST_CASE("archives that AllenNLP fine-tuned with from_archive predict as they do there", "[live][records]") {
  const Scratch scratch;
  run_allennlp("fine_tuned.py", {scratch.path()});
  check_fine_tuned_archives(scratch.path());
  record_copy("fine_tuned", scratch.path());
}

}  // namespace trainer::test
