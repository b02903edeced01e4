#include "registry/config.h"
#include "tests/plugins/fixtures/workspace.h"

namespace trainer::test {
namespace {

Json evaluated_config(const Path& file) { return Config(read_source(file)).value(); }

/// What Python's `jsonschema` finds wrong with each config, by the schema that the program prints.
std::map<std::string, Strings> schema_violations(const PluginWorkspace& workspace, const Json& configs) {
  workspace.install(PluginWorkspace::example_plugin());
  const Outcome schema = workspace.run({"schema", "--include-package", PluginWorkspace::fixture("every_kind")});
  run_reference("validate_configs.py", {workspace.write("schema.json", schema.out),
                                        workspace.write("configs.json", to_text(configs)), workspace / "found.json"});
  return json_in(workspace / "found.json");
}

}  // namespace

TEST_CASE_METHOD(PluginWorkspace, "an independent validator accepts every shipped config") {
  Json configs = {{"every_kind", evaluated_config(path() / "every_kind.jsonnet")}};
  for (const char* folder : {"configs", "examples", "plugins"}) {
    for (const Path& file : std::filesystem::recursive_directory_iterator(Path(kSourceFolder) / folder)) {
      if (file.extension() == ".jsonnet") configs[file.string()] = evaluated_config(file);
    }
  }
  REQUIRE(configs.contains((example_folder() / "config.jsonnet").string()));
  const auto violations = schema_violations(*this, configs);
  REQUIRE(violations.size() == configs.size());
  for (const auto& [name, found] : violations) {
    INFO(name);
    CAPTURE(found);
    CHECK(found.empty());
  }
}

TEST_CASE_METHOD(PluginWorkspace, "an independent validator rejects a mistake, in a plugin's block too") {
  const std::map<std::string, Json> mistakes = {
      {"/trian_data_path", "a.csv"},
      {"/trainer/num_epoch", 1},
      {"/trainer/optimizer/rl", 0.1},
      {"/model/droput", 0.1},
      {"/model/dropout", 1.5},
      {"/model/type", "custom_modle"},
      {"/model/text_field_embedder/token_embedders/tokens/embeding_dim", 8},
  };
  Json configs;
  for (const auto& [pointer, value] : mistakes) {
    configs[pointer] = evaluated_config(example_folder() / "config.jsonnet");
    configs[pointer][Json::json_pointer(pointer)] = value;
  }
  const auto violations = schema_violations(*this, configs);
  for (const auto& [pointer, value] : mistakes) {
    INFO(pointer);
    REQUIRE(violations.at(pointer).size() == 1);
    CHECK_THAT(violations.at(pointer).front(), ContainsSubstring(Json::json_pointer(pointer).back()));
  }
}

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
