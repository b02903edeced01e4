#include "trainer/diagnosis/replicas.h"

#include "tests/support/configs.h"
#include "tests/support/runs.h"
#include "trainer/training/engine_setup.h"

namespace trainer::test {
namespace {

struct Start {
  int epochs = 3;
  std::string rows = R"({"text": "x y", "label": "a"})";

  [[nodiscard]] Json inventory(const Workspace& workspace) const {
    const Json overrides = {{"train_data_path", workspace.write("rows.jsonl", rows)},
                            {"validation_data_path", nullptr},
                            {"trainer.num_epochs", epochs}};
    const Config config(read_source(workspace / "words.jsonnet"), {to_text(overrides)});
    RecordingReporter reporter;
    RunInputs inputs(config, builtin_registry(), reporter);
    inputs.load(reporter);
    return inventory_of(inputs);
  }
};

}  // namespace

TEST_CASE_METHOD(Workspace, "the rank that starts from another config, vocabulary or data is named") {
  const Json usual = Start().inventory(*this);
  CHECK_FALSE(find_disagreement({usual, usual, usual}));

  const auto [odd, note] = GENERATE(table<Start, std::string>({
      {Start{.epochs = 4}, "the config's `trainer.num_epochs` is 3 on rank 1, but 4 on rank 0"},
      {Start{.rows = R"({"text": "x y", "label": "b"})"}, "the vocabulary's `labels` is 1 entry"},
      {Start{.rows = R"({"text": "x y y x", "label": "a"})"}, "the training data's `tokens/tokens/tokens` is 1 row"},
  }));
  const Diagnostic diagnostic = find_disagreement({odd.inventory(*this), usual, usual}).value_or(Diagnostic());
  CHECK(diagnostic.code == Code::ranks_disagree);
  CHECK(diagnostic.ranks == std::vector{0});
  REQUIRE(diagnostic.notes.size() == 1);
  CHECK_THAT(diagnostic.notes[0], ContainsSubstring(note));
}

}  // namespace trainer::test
