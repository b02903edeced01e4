#include <torch/version.h>

#include "registry/plugin_api.h"
#include "registry/plugin_loader.h"
#include "tests/plugins/fixtures/workspace.h"
#include "trainer/api/builtins.h"
#include "trainer/io/tar.h"

namespace trainer::test {
namespace {

/// The bytes of `every_kind`, with the first character after `field` in its stamp changed.
std::string restamped_plugin(std::string_view field, char character) {
  std::string bytes = text_of(PluginWorkspace::fixture("every_kind"));
  const size_t stamp = bytes.find(TRAINER_PLUGIN_MARK);
  REQUIRE(stamp != std::string::npos);
  bytes.at(bytes.find(field, stamp) + field.size()) = character;
  return bytes;
}

class ArchiveOfPlugin : public PluginWorkspace {
 public:
  ArchiveOfPlugin() {
    run({"train", "every_kind.jsonnet", "-s", "run", "-o", to_text({{"plugins", {fixture("every_kind")}}})});
    members = read_tar(path() / "run/model.tar.gz");
  }

  void set_plugins(const std::string& member, const Strings& plugins) {
    Json content = parse_json(members.at(member).view());
    content["plugins"] = plugins;
    members[member] = Blob(to_text(content));
  }

  Files members;
};

}  // namespace

TEST_CASE_METHOD(PluginWorkspace, "a plugin's components of every kind train on two ranks") {
  run({"train", "every_kind.jsonnet", "-s", "run", "--include-package", fixture("every_kind")});
  CHECK(json_in(path() / "run/metrics.json").at("training_letters") == 20);
  CHECK(text_of(path() / "run/steps.txt") == "4");

  const Outcome outcome = run({"predict", "run/model.tar.gz", "rows.txt", "--plugin", fixture("every_kind")});
  const std::vector<Json> rows = json_lines(outcome.out);
  REQUIRE(rows.size() == 8);
  CHECK(rows.front().at("letters") == 2);
  CHECK(rows.front().at("pooled").size() == 6);
  CHECK(rows.front().at("drift") == -(2 * 0.125) - (2 * 0.0625));
}

TEST_CASE_METHOD(PluginWorkspace, "a plugin is named by path or by name, in the config or by a flag") {
  std::string plugin = fixture("every_kind");
  SECTION("an absolute path") {}
  SECTION("a file of the working folder") {
    write("every_kind.so", text_of(plugin));
    plugin = "every_kind.so";
  }
  SECTION("a name") {
    install(plugin);
    plugin = "every_kind";
  }
  const std::string in_config = to_text({{"plugins", {plugin}}});
  CHECK_THAT(run({"check", "every_kind.jsonnet"}, 2).err, ContainsSubstring("unknown-type"));
  run({"check", "every_kind.jsonnet", "-o", in_config});
  run({"check", "every_kind.jsonnet", "--include-package", plugin});
  run({"check", "--plugin", plugin, "every_kind.jsonnet"});
  run({"check", "every_kind.jsonnet", "-o", in_config, "--plugin", plugin, "--plugin", "gallery"});
}

TEST_CASE_METHOD(PluginWorkspace, "unknown-type names the installed plugin that has the type") {
  CHECK_THAT(run({"check", "every_kind.jsonnet"}, 2).err, !ContainsSubstring("--include-package every_kind"));
  install(fixture("every_kind"));
  write("installed/damaged.so", "no library");
  CHECK_THAT(run({"check", "every_kind.jsonnet"}, 2).err,
             ContainsSubstring("there is no model `drifting`") && ContainsSubstring("--include-package every_kind"));
}

TEST_CASE_METHOD(PluginWorkspace, "a file that is not a plugin of this program is refused before any of it runs") {
  const ScopedVariable witness("EVERY_KIND_WITNESS", *this / "witness");
  const auto refusal = [&](const std::string& plugin) {
    const Outcome outcome = run({"check", "every_kind.jsonnet", "--plugin", plugin}, 2);
    CHECK_THAT(outcome.err, ContainsSubstring("error[invalid-plugin]") && ContainsSubstring(plugin));
    return outcome.err;
  };
  const std::string bytes = text_of(fixture("every_kind"));
  CHECK_THAT(refusal("galery"), ContainsSubstring("did you mean `gallery`?"));
  CHECK_THAT(refusal("absent"), ContainsSubstring(*this / "installed"));
  CHECK_THAT(refusal("./absent.so"), ContainsSubstring("No such file"));
  CHECK_THAT(refusal(path()), ContainsSubstring("is not a shared library"));
  CHECK_THAT(refusal(write("text.so", bytes.substr(1))), ContainsSubstring("is not a shared library"));
  CHECK_THAT(refusal(Path(kBinaryFolder) / "../lib/libtrainer_registry.so"), ContainsSubstring("is not a plugin"));
  CHECK_THAT(refusal(write("half.so", bytes.substr(0, bytes.size() / 2))), ContainsSubstring("is truncated"));
  CHECK_THAT(refusal(write("api.so", restamped_plugin("api ", '0'))), ContainsSubstring("plugin API 0"));
  CHECK_THAT(refusal(write("released.so", restamped_plugin("api ", '1'))),
             ContainsSubstring("plugin API 1, and this program has " TRAINER_PLUGIN_API) &&
                 ContainsSubstring("build the plugin again"));
  CHECK_THAT(refusal(write("torch.so", restamped_plugin("libtorch ", '1'))),
             ContainsSubstring("libtorch 1.") && ContainsSubstring("has " TORCH_VERSION));
  CHECK_THAT(refusal(write("abi.so", restamped_plugin("abi ", '0'))), ContainsSubstring("_GLIBCXX_USE_CXX11_ABI 0"));
  CHECK_FALSE(file_exists(path() / "witness"));

  run({"check", "every_kind.jsonnet", "--plugin", fixture("every_kind")});
  CHECK(file_exists(path() / "witness"));
}

TEST_CASE_METHOD(PluginWorkspace, "the error for a config's missing plugin points at its line") {
  write("config.jsonnet", "(import 'every_kind.jsonnet') {\n  plugins: ['absent'],\n}");
  CHECK_THAT(run({"train", "config.jsonnet", "-s", "run"}, 2).err,
             ContainsSubstring("no plugin `absent` is installed") && ContainsSubstring("config.jsonnet:2"));
}

TEST_CASE_METHOD(PluginWorkspace, "a plugin that registers an existing name is refused, and adds nothing") {
  Registry registry = builtin_registry();
  const auto refusal = [&](const std::string& plugin) {
    const Diagnostic error = error_from([&] { load_plugin(plugin, registry); });
    CHECK(error.code == Code::invalid_plugin);
    return error.message;
  };
  CHECK_THAT(refusal(fixture("usurper")), ContainsSubstring("the tokenizer `whitespace` is already built in"));
  CHECK_FALSE(registry.families().at("tokenizer").types.contains("usurping"));
  CHECK(registry.plugins().empty());

  load_plugin(fixture("every_kind"), registry);
  const std::string bytes = text_of(fixture("every_kind"));
  CHECK_THAT(refusal(write("twin.so", bytes)), ContainsSubstring("already in the plugin `every_kind`"));
  CHECK_THAT(refusal(write("every_kind.so", bytes)), ContainsSubstring("already loaded"));
}

TEST_CASE_METHOD(ArchiveOfPlugin, "an archive finds its plugin once that is installed or named") {
  CHECK(parse_json(members.at("meta.json").view()).at("plugins") == Strings{"every_kind"});
  CHECK_THAT(run({"evaluate", "run/model.tar.gz", "rows.txt"}, 2).err,
             ContainsSubstring("no plugin `every_kind` is installed") && ContainsSubstring("the archive needs it"));

  const Outcome named = run({"evaluate", "run/model.tar.gz", "rows.txt", "--plugin", fixture("every_kind")});
  CHECK(parse_json(named.out).at("letters") == 20);
  install(fixture("every_kind"));
  CHECK(run({"evaluate", "run/model.tar.gz", "rows.txt"}).out == named.out);
}

TEST_CASE_METHOD(ArchiveOfPlugin, "opening an archive runs no plugin that it carries or points to") {
  const ScopedVariable witness("EVERY_KIND_WITNESS", *this / "witness");
  const std::string bytes = text_of(fixture("every_kind"));
  write("every_kind.so", bytes);
  create_folder(path() / "installed");
  members["every_kind.so"] = Blob(bytes);

  for (const std::string& plugin : Strings{fixture("every_kind"), "every_kind.so", "../every_kind", "every_kind"}) {
    set_plugins("config.json", {plugin});
    for (const Strings& recorded : {Strings{}, Strings{plugin}}) {
      INFO(plugin << (recorded.empty() ? " in the config" : " in meta.json too"));
      set_plugins("meta.json", recorded);
      write_tar(path() / "changed.tar.gz", members);
      run({"predict", "changed.tar.gz", "rows.txt"}, 2);
      CHECK_FALSE(file_exists(path() / "witness"));
    }
  }
}

}  // namespace trainer::test
