#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "registry/regex.h"
#include "tests/support/paths.h"
#include "tests/support/runs.h"

namespace trainer::test {
namespace {

/// What a command shows on a terminal.
std::string terminal_output(const Strings& command, const Path& folder) {
  const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  REQUIRE((grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0));
  const ScopedVariable kind("TERM", "xterm");
  Process process(command, folder, ptsname(terminal.get()));
  std::string shown;
  for (char byte = 0; read(terminal.get(), &byte, 1) == 1;) shown += byte;
  REQUIRE(process.wait().status == 0);
  return shown;
}

}  // namespace

TEST_CASE_METHOD(Workspace, "three mistakes get three located messages, before any data is read") {
  write("wrong.jsonnet", R"((import 'words.jsonnet') {
  train_data_path: 'absent.jsonl',
  model+: { seq2vec_encoder: { type: 'cls_poler' } },
  data_loader: { batch_size: 'four' },
  trainer+: { num_epocs: 3 },
})");
  for (const Strings& arguments : {Strings{"check", "wrong.jsonnet"}, Strings{"train", "wrong.jsonnet", "-s", "run"}}) {
    const Outcome outcome = run(arguments);
    CHECK(outcome.status == 2);
    CHECK(occurrences(outcome.err, "error[") == 3);
    CHECK_THAT(outcome.err, ContainsSubstring("wrong.jsonnet:3:32, at model.seq2vec_encoder.type") &&
                                ContainsSubstring("wrong.jsonnet:4:18, at data_loader.batch_size") &&
                                ContainsSubstring("wrong.jsonnet:5:15, at trainer.num_epocs"));
  }
  CHECK_FALSE(file_exists(path() / "run"));

  const Outcome outcome = run({"check", "wrong.jsonnet", "--json"});
  const std::vector<Json> records = json_lines(outcome.out);
  CHECK(outcome.status == 2);
  REQUIRE(codes_of(Json(records)) == Strings{"unknown-type", "wrong-type", "unknown-key"});
  CHECK(records[2]["file"] == "wrong.jsonnet");
  CHECK(records[2]["line"] == 5);
  CHECK(records[2]["help"] == "did you mean `num_epochs`?");
}

TEST_CASE_METHOD(Workspace, "check needs no data, weights or GPUs") {
  std::filesystem::remove_all(path() / "bert");
  const Outcome outcome = run(
      {"check", "bert.jsonnet", "--json", "-o", "{train_data_path: 'absent', distributed: {cuda_devices: [6, 7]}}"});
  CHECK(outcome.status == 0);
  CHECK(outcome.out.empty());
}

TEST_CASE_METHOD(Workspace, "each command's help has an example, and the version names the back ends") {
  for (const std::string name :
       {"train", "evaluate", "predict", "check", "inspect", "export", "describe", "schema", "explain", "new-plugin"}) {
    CHECK_THAT(run({name, "--help"}).out, ContainsSubstring("Example: trainer " + name));
  }
  CHECK_THAT(run({"--version"}).out, ContainsSubstring("\nlibtorch 2.") && ContainsSubstring("back ends: CPU ("));
}

TEST_CASE_METHOD(Workspace, "an invalid command line exits with 2") {
  const Strings arguments =
      GENERATE(Strings{}, Strings{"trian"}, Strings{"train", "words.jsonnet"}, Strings{"check", "absent.jsonnet"},
               Strings{"evaluate", "absent.tar.gz", "train.jsonl"}, Strings{"predict", "a", "b", "--batch-size", "0"});
  const Outcome outcome = run(arguments);
  CHECK(outcome.status == 2);
  CHECK_FALSE(outcome.err.empty());
}

TEST_CASE_METHOD(Workspace, "evaluate and predict agree, and write their output files") {
  const Run result = train("words", "'trainer.num_epochs': 1");
  const Outcome evaluated =
      run({"evaluate", result.folder, "train.jsonl", "--output-file", "new/scores.json", "--batch-size", "49"});
  const Json scores = json_in(path() / "new/scores.json");
  CHECK(scores == parse_json(evaluated.out));

  CHECK(run({"predict", result.archive(), "train.jsonl", "--output-file", "predictions.jsonl"}).out.empty());
  const std::vector<Json> predictions = json_lines(text_of(path() / "predictions.jsonl"));
  const std::vector<Json> rows = json_lines(text_of(path() / "train.jsonl"));
  REQUIRE(predictions.size() == rows.size());
  double correct = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    CHECK(predictions[i]["probs"].size() == 3);
    CHECK(rows[i]["text"].get<std::string>().starts_with(predictions[i]["tokens"][0].get<std::string>()));
    correct += predictions[i]["label"] == rows[i]["label"] ? 1 : 0;
  }
  CHECK(scores["accuracy"] == correct / 49);
}

TEST_CASE_METHOD(Workspace, "a terminal gets a progress bar, and a file plain lines") {
  add_rare_word(11);
  Strings arguments = {"train",
                       "odd.jsonnet",
                       "-s",
                       "run",
                       "-f",
                       "-o",
                       "{" + on_ranks(2) + "'model.oddity': 'slow', 'trainer.num_epochs': 1}"};
  const Regex bar(R"(\repoch 0 [━─]+ +\d+%  loss \d\.\d{4}  \d+ rows/s  \d+:\d\d left)");
  CHECK(bar.matches(terminal_output(command(arguments), path())));

  const std::string piped = run(arguments).err;
  CHECK(Regex(R"(\nepoch +loss +accuracy +val loss +val accuracy +time\n +0( +\d\.\d{4}){4} +0:\d\d  \*\n)")
            .matches(piped));
  CHECK(piped.find_first_of("\r\x1b") == std::string::npos);

  const Strings warned = command({"check", "words.jsonnet", "-o", "{'trainer.max_skipped_steps': 3}"});
  const Regex colour(R"(\x1b\[[\d;]+m)");
  const ScopedVariable colours("NO_COLOR", std::nullopt);
  CHECK(colour.matches(terminal_output(warned, path())));
  const ScopedVariable no_colours("NO_COLOR", "1");
  CHECK_FALSE(colour.matches(terminal_output(warned, path())));

  arguments.emplace_back("--file-friendly-logging");
  CHECK(terminal_output(command(arguments), path()).find('\x1b') == std::string::npos);
}

TEST_CASE("the quick start learns, from any folder", "[hub]") {
  const Scratch scratch;
  const Outcome outcome = Process({Path(kBinaryFolder) / "trainer", "train",
                                   Path(kSourceFolder) / "configs/quickstart.jsonnet", "-s", "run"},
                                  scratch.path())
                              .wait();
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  const Run result{outcome, scratch / "run"};
  CHECK(codes_of(result.diagnostics()) == Strings{"unused-pretrained"});
  CHECK(result.metrics()["best_validation_accuracy"] > 0.9);
}

}  // namespace trainer::test
