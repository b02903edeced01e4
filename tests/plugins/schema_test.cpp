#include <set>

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
  CHECK_THAT(outcome.out, ContainsSubstring("From the plugin `rewrite`"));
}

TEST_CASE_METHOD(PluginWorkspace, "describe lists the gallery's models only if that plugin is named") {
  const Strings command =
      GENERATE(Strings{"describe"}, Strings{"describe", "model"}, Strings{"describe", "--markdown"});
  const auto with = [&](const Strings& flags) {
    Strings arguments = command;
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    return run(arguments).out;
  };
  const std::string listed = with({});
  CHECK_THAT(listed, ContainsSubstring("basic_classifier") && ContainsSubstring("rewrite"));
  CHECK_THAT(listed, !ContainsSubstring("detached_decoder") && !ContainsSubstring("gallery"));
  CHECK(with({"--plugin", "rewrite"}) == listed);

  const std::string named = with({"--include-package", "gallery"});
  CHECK_THAT(named, ContainsSubstring("basic_classifier") && ContainsSubstring("detached_decoder"));
  CHECK(with({"--plugin", Path(kBinaryFolder).parent_path() / "lib/trainer/plugins/gallery.so"}) == named);
}

TEST_CASE_METHOD(PluginWorkspace, "the gallery's types are described when they are named, and stay in the schema") {
  CHECK_THAT(run({"describe", "model", "gan"}).out, ContainsSubstring("From the plugin `gallery`"));
  CHECK_THAT(run({"describe", "gallery_block"}).out, ContainsSubstring("mlp"));
  CHECK_THAT(run({"describe", "model", "nothing_like_it"}, 2).err,
             ContainsSubstring("basic_classifier") && !ContainsSubstring("detached_decoder"));

  const Json kinds = parse_json(run({"schema"}).out).at("$defs");
  CHECK(kinds.contains("gallery_block"));
  const auto models = kinds.at("model").at("else").at("properties").at("type").at("enum").get<std::set<std::string>>();
  CHECK(models.contains("gan"));
}

TEST_CASE_METHOD(PluginWorkspace, "docs/components.md matches the option declarations") {
  INFO("write it again with: scripts/run describe --markdown > docs/components.md");
  const bool is_current = run({"describe", "--markdown"}).out == text_of(Path(kSourceFolder) / "docs/components.md");
  CHECK(is_current);
}

}  // namespace trainer::test
