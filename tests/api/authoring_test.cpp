#include "registry/regex.h"
#include "tests/plugins/fixtures/workspace.h"
#include "trainer/testing.h"

namespace trainer::test {
namespace {

/// The rendered errors of `check_contract` for the broken model, with the example's data.
std::string contract_errors(const std::string& faults) {
  const std::vector<Diagnostic> errors = check_contract({
      .config = PluginWorkspace::example_folder() / "config.jsonnet",
      .plugins = {PluginWorkspace::fixture("broken")},
      .overrides = {"{plugins: [], 'trainer.num_epochs': 2, model: {type: 'broken', " + faults +
                    " text_field_embedder: {token_embedders: {tokens: {embedding_dim: 4}}}}}"},
  });
  std::string text;
  for (const Diagnostic& error : errors) text += render(error) + "\n";
  return text;
}

}  // namespace

TEST_CASE_METHOD(PluginWorkspace, "the example plugin learns on two ranks, and predicts") {
  install(example_plugin());
  run({"train", example_folder() / "config.jsonnet", "-s", "run"});
  const Outcome outcome = run({"predict", "run/model.tar.gz", write("new.csv", "text\nLovely cake\nRude and slow\n")});
  const std::vector<Json> rows = json_lines(outcome.out);
  REQUIRE(rows.size() == 2);
  CHECK(rows[0].at("label") == "praise");
  CHECK(rows[1].at("label") == "complaint");
}

TEST_CASE_METHOD(PluginWorkspace, "the example plugin keeps the contract") {
  const Strings codes = codes_of(check_contract({example_folder() / "config.jsonnet", {example_plugin()}}));
  CAPTURE(codes);
  CHECK(codes.empty());
}

TEST_CASE("the contract check finds a parameter that does not learn, and state that is not saved") {
  CHECK(contract_errors("").empty());
  CHECK_THAT(contract_errors("leftover: true,"), ContainsSubstring("error[") && ContainsSubstring("`leftover`"));
  CHECK_THAT(contract_errors("silenced: true,"),
             ContainsSubstring("contract-broken") && ContainsSubstring("`silenced`"));
  CHECK_THAT(contract_errors("unsaved: true,"),
             ContainsSubstring("contract-broken") && ContainsSubstring("other `logits`"));
  CHECK_THAT(contract_errors("unsavd: true,"), ContainsSubstring("unknown-key"));
}

TEST_CASE_METHOD(Scratch, "the own_loop example learns on two ranks, and gets the diagnoses") {
  const std::string program = Path(kBinaryFolder) / "own_loop";
  const Outcome trained = Process({program}, path()).wait();
  INFO(trained.err);
  REQUIRE(trained.status == 0);
  CHECK(occurrences(trained.err, "warning[unused-parameters]") == 1);
  CHECK_THAT(trained.err, ContainsSubstring("leftover"));
  const auto loss_after = [&](const std::string& epoch) {
    return std::stod(Regex("epoch " + epoch + R"( on 2 ranks: loss (\S+))").captures(trained.err).at(1));
  };
  CHECK(loss_after("20") < loss_after("1") / 4);

  const Outcome stopped = Process({program, "--detach"}, path()).wait();
  CHECK(stopped.status == 3);
  CHECK_THAT(stopped.err, ContainsSubstring("error[disconnected-parameters]") && ContainsSubstring("hidden") &&
                              !ContainsSubstring("epoch 1"));
}

TEST_CASE_METHOD(PluginWorkspace, "new-plugin writes the whole example under the new name") {
  run({"new-plugin", "moods"});
  for (const Path& file : std::filesystem::recursive_directory_iterator(example_folder())) {
    const std::string name = file.lexically_relative(example_folder());
    if (std::filesystem::is_directory(file) || name.starts_with("build/") || name.starts_with("run/")) continue;
    INFO(name);
    const std::string written = text_of(path() / "moods" / name);
    const std::string original = text_of(file);
    CHECK(occurrences(written, "moods") == occurrences(original, "custom_model"));
    CHECK(occurrences(written, "\n") == occurrences(original, "\n"));
  }
  CHECK_THAT(text_of(path() / "moods/CMakeLists.txt"), ContainsSubstring("trainer_add_plugin(moods "));
}

TEST_CASE_METHOD(PluginWorkspace, "new-plugin refuses a bad name, a taken name and a folder that exists") {
  for (const char* name :
       {"", "My-Model", "1st", "a/b", "a b", "line\n", "test", "torch", "gallery", "simple_tagger"}) {
    INFO(name);
    CHECK_THAT(run({"new-plugin", name}, 2).err, ContainsSubstring("error[invalid-plugin]"));
    CHECK_FALSE(file_exists(path() / name / "model.cpp"));
  }
  write("mine/model.cpp", "my work");
  CHECK_THAT(run({"new-plugin", "mine"}, 2).err, ContainsSubstring("`mine` exists already"));
  CHECK(text_of(path() / "mine/model.cpp") == "my work");
}

}  // namespace trainer::test
