#include "tests/support/runs.h"
#include "trainer/base/escaping.h"

namespace trainer::test {
namespace {

std::string rows_labelled(const Strings& labels) {
  std::string rows;
  for (const std::string& label : labels) rows += to_text({{"text", "about " + label}, {"label", label}}) + "\n";
  return rows;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "a label never collides with an average") {
  write("named.jsonl", rows_labelled({"macro", "micro", "weighted", "label-macro"}));
  const Json metrics = train("words",
                             "train_data_path: 'named.jsonl', validation_data_path: 'named.jsonl',"
                             "'model.metrics': ['fbeta_verbose'], 'trainer.num_epochs': 30")
                           .metrics();
  for (const std::string name :
       {"macro", "micro", "weighted", "label-macro", "label-label-macro", "label-micro", "label-weighted"}) {
    CAPTURE(name);
    CHECK(metrics.at("validation_" + name + "-fscore") == 1);
  }
}

TEST_CASE("control characters are escaped, and other text is left alone") {
  CHECK(escaped("a\x1b[2J\r\n\t\x7f\u009b\u2028") == R"(a\u001b[2J\r\n\t\u007f\u009b\u2028)");
  CHECK(escaped_lines("a\r\nb") == "a\\r\nb");
  CHECK(escaped("\xE2\x80中") == "\xE2\x80中");
  CHECK(escaped("é — 中 😀 \\n") == "é — 中 😀 \\n");
}

TEST_CASE_METHOD(Workspace, "a label cannot clear the screen or forge a message") {
  const std::string label = "x\x1b[2J\u009b\nerror[fake]: y";
  write("forged.jsonl", rows_labelled({label}));
  write("both.jsonl", rows_labelled({label, "red"}));
  const Run unseen = train("words", "validation_data_path: 'forged.jsonl'");
  const Run trained = train(
      "words", "train_data_path: 'both.jsonl', validation_data_path: 'both.jsonl', 'model.metrics': ['fbeta_verbose']");
  const Outcome unknown = run({"evaluate", trained.archive(), "validation.jsonl"});
  const Outcome predicted = run({"predict", trained.archive(), "both.jsonl"});
  CHECK_THAT(unseen.err, ContainsSubstring(R"(`x\u001b[2J\u009b\nerror[fake]: y`)"));
  CHECK(trained.metrics().contains("training_" + label + "-fscore"));
  for (const std::string& shown :
       {unseen.err, text_of(unseen.folder / "out.log"), text_of(unseen.folder / "diagnostics.jsonl"), trained.out,
        trained.err, unknown.err, predicted.out}) {
    CHECK_THAT(shown,
               !ContainsSubstring("\x1b") && !ContainsSubstring("\u009b") && !ContainsSubstring("\nerror[fake]"));
  }
}

}  // namespace trainer::test
