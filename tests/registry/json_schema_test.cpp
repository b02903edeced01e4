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

TEST_CASE_METHOD(PluginWorkspace, "an independent validator accepts every shipped config", "[live]") {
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

TEST_CASE_METHOD(PluginWorkspace, "an independent validator rejects a mistake, in a plugin's block too", "[live]") {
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

}  // namespace trainer::test
