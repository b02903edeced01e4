#include "tests/plugins/fixtures/workspace.h"

namespace trainer::test {

TEST_CASE_METHOD(PluginWorkspace, "describe gives kinds, types and options, with those of plugins") {
  install(example_plugin());
  CHECK_THAT(run({"describe"}).out, ContainsSubstring("token_embedder") && ContainsSubstring("custom_model"));
  CHECK_THAT(run({"describe", "model"}).out,
             ContainsSubstring("basic_classifier") && ContainsSubstring("From the plugin `custom_model`"));
  CHECK_THAT(run({"describe", "model", "custom_model"}).out,
             ContainsSubstring("text_field_embedder: text field embedder, required") &&
                 ContainsSubstring("dropout: number ≥ 0 < 1 = 0.1\n      Applied before the head."));
  CHECK_THAT(run({"describe", "optimizer", "sign_descent", "--plugin", fixture("every_kind")}).out,
             ContainsSubstring("How far each weight moves."));
  CHECK_THAT(run({"describe", "trainer"}).out, ContainsSubstring("num_epochs"));

  CHECK_THAT(run({"describe", "modle"}, 2).err, ContainsSubstring("did you mean `model`?"));
  CHECK_THAT(run({"describe", "model", "custom_modl"}, 2).err, ContainsSubstring("did you mean `custom_model`?"));
}

TEST_CASE_METHOD(PluginWorkspace, "a damaged installed plugin is named, and the others are still described") {
  write("installed/damaged.so", "no library");
  const Outcome outcome = run({"describe", "model"});
  CHECK_THAT(outcome.err, ContainsSubstring("damaged.so"));
  CHECK_THAT(outcome.out, ContainsSubstring("From the plugin `gallery`"));
}

TEST_CASE_METHOD(PluginWorkspace, "docs/components.md is what the declarations say") {
  INFO("write it again with: scripts/run describe --markdown > docs/components.md");
  const bool is_current = run({"describe", "--markdown"}).out == text_of(Path(kSourceFolder) / "docs/components.md");
  CHECK(is_current);
}

}  // namespace trainer::test
