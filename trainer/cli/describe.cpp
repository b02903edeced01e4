// `describe` and `schema`: the reference that is generated from the components' declarations.

#include <iostream>
#include <set>

#include "registry/catalog.h"
#include "registry/plugin_loader.h"
#include "trainer/cli/commands.h"
#include "trainer/experiment/experiment.h"
#include "trainer/io/console.h"

namespace trainer {
namespace {

/// An installed plugin that cannot be loaded gets a warning, and the others are still described.
Registry with_installed_plugins(Registry registry) {
  for (const std::string& name : installed_plugins()) {
    if (name == kParquetPlugin) continue;
    try {
      load_installed_plugin(name, registry);
    } catch (Error& error) {
      error.diagnostics().front().severity = Severity::warning;
      Console().diagnose_all(error.diagnostics());
    }
  }
  return registry;
}

}  // namespace

void add_describe_command(CLI::App& app, const Registry& registry) {
  struct Flags {
    std::string kind;
    std::string type;
    bool markdown = false;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command = *app.add_subcommand("describe", "List the components, or print the options of one");
  command.footer("Example: trainer describe model crf_tagger");
  auto* kind =
      command.add_option("kind", flags->kind, "A kind, or `config`, `trainer`, `data_loader` or `distributed`")
          ->type_name("TEXT");
  command.add_option("type", flags->type, "A type of that kind")->type_name("TEXT");
  command.add_flag("--markdown", flags->markdown, "Print everything, as a page of the manual")->excludes(kind);
  command.callback([flags, &registry] {
    Registry all = with_installed_plugins(registry);
    if (!all.python().packages.empty() && all.python().add_descriptions) {
      all.python().add_descriptions(flags->type, all);
    }
    const Json root = Codec<Experiment>::schema();
    // `registry` has only the plugins that the command line names.
    std::set<std::string> hidden = all.hidden_plugins();
    for (const auto& [name, file] : registry.plugins()) hidden.erase(name);
    if (flags->markdown) {
      std::cout << reference_manual(root, all, hidden);
    } else if (flags->kind.empty()) {
      std::cout << describe_kinds(all, hidden);
    } else {
      std::cout << describe(flags->kind, flags->type, root, all, hidden);
    }
  });
}

void add_schema_command(CLI::App& app, const Registry& registry) {
  CLI::App& command = *app.add_subcommand("schema", "Print the JSON Schema of an evaluated config");
  command.footer("Example: trainer schema > trainer.schema.json");
  command.callback([&registry] {
    std::cout << to_text(config_schema(Codec<Experiment>::schema(), with_installed_plugins(registry)), 2) << '\n';
  });
}

}  // namespace trainer
