#include "trainer/run/run_folder.h"

#include <set>

#include "tests/support/runs.h"

namespace trainer::test {

TEST_CASE_METHOD(Workspace, "a run leaves AllenNLP's files, and ours") {
  const Run result = train("words", "'trainer.optimizer.lr': 0.05");
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(result.folder)) {
    names.insert(entry.path().lexically_relative(result.folder));
  }
  CHECK(std::erase_if(names, [](const std::string& name) { return name.starts_with("checkpoints"); }) == 5);
  CHECK(names == std::set<std::string>{".lock", "best.safetensors", "config.json", "diagnostics.jsonl", "meta.json",
                                       "metrics.json", "metrics_epoch_0.json", "metrics_epoch_1.json", "model.tar.gz",
                                       "out.log", "out_worker0.log", "report.html", "vocabulary",
                                       "vocabulary/labels.txt", "vocabulary/non_padded_namespaces.txt",
                                       "vocabulary/tokens.txt"});
  CHECK(json_in(result.folder / "config.json")["trainer"]["optimizer"]["lr"] == 0.05);
  CHECK(json_in(result.folder / "meta.json")["format_version"] == 1);
  CHECK(text_of(result.folder / "out.log") == result.err);
  CHECK(parse_json(result.out) == result.metrics());
  for (const char* key : {"best_epoch", "epoch", "training_duration", "training_loss", "training_accuracy",
                          "validation_loss", "best_validation_accuracy", "peak_worker_0_memory_MB"}) {
    CHECK(result.metrics().contains(key));
  }
}

TEST_CASE_METHOD(Workspace, "a run is replaced only with --force, and only by one that starts") {
  const auto train_again = [&](const Strings& flags) {
    Strings arguments = {"train", "words.jsonnet", "-s", "run"};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return run(arguments);
  };
  REQUIRE(train_again({"--dry-run"}).status == 0);
  CHECK_FALSE(file_exists(path() / "run/model.tar.gz"));
  REQUIRE(train_again({}).status == 0);

  const Outcome refused = train_again({});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("--force"));

  for (int i = 0; i < 2; ++i) CHECK(train_again({"-f", "-o", "{'model.num_labels': 1}"}).status == 2);
  CHECK(train_again({}).status == 2);
  CHECK(file_exists(path() / "run/model.tar.gz"));

  CHECK(train_again({"-f", "-o", "{'trainer.num_epochs': 1}"}).status == 0);
  CHECK_FALSE(file_exists(path() / "run/replaced-run"));
  CHECK_FALSE(file_exists(path() / "run/replacing-run"));
  CHECK_FALSE(file_exists(path() / "run/metrics_epoch_1.json"));
  CHECK(text_of(path() / "run/diagnostics.jsonl").empty());
}

TEST_CASE("force does not delete a folder that is not a run, or that is in use") {
  const Scratch scratch;
  const std::string thesis = scratch.write("documents/thesis.txt", "years of work");
  CHECK(error_from([&] { const RunFolder folder(scratch / "documents", RunFolder::Mode::force); }).code ==
        Code::folder_in_use);
  CHECK(text_of(thesis) == "years of work");

  const RunFolder first(scratch / "run", RunFolder::Mode::fresh);
  CHECK_THAT(error_from([&] { const RunFolder second(scratch / "run", RunFolder::Mode::force); }).message,
             ContainsSubstring("still running"));
}

TEST_CASE_METHOD(Workspace, "a namespace never becomes a path") {
  const std::string name = GENERATE(as<std::string>(), "../../notes", "non_padded_namespaces");
  write("notes.txt", "precious");
  const Run result = train("words",
                           "'dataset_reader.token_indexers.tokens.namespace': '" + name +
                               "', 'model.text_field_embedder.token_embedders.tokens.vocab_namespace': '" + name + "'",
                           2);
  CHECK_THAT(result.err, ContainsSubstring("error[out-of-range]") && ContainsSubstring(name));
  CHECK(text_of(path() / "notes.txt") == "precious");
}

TEST_CASE_METHOD(Workspace, "a malformed `meta.json` is named, and the run stays") {
  const Run result = train("words");
  Json meta = json_in(result.folder / "meta.json");
  meta["vocabulary"] = {1};
  write_json(result.folder / "meta.json", meta);
  const Outcome refused = run({"train", "words.jsonnet", "-s", result.folder, "--force"});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, ContainsSubstring("`vocabulary` is malformed") && ContainsSubstring("meta.json"));
  CHECK(file_exists(result.archive()));
}

}  // namespace trainer::test
