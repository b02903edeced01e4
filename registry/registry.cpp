#include "registry/registry.h"

#include <fmt/format.h>

#include "registry/plugin_loader.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

/// The key that holds a block's type: "type", or a misspelling of it, which `Fields` then reports.
std::optional<std::string> type_key_of(const Json& block) {
  if (block.contains("type")) return "type";
  for (const auto& [key, value] : block.items()) {
    if (value.is_string() && key.size() <= 5 && nearest(key, {"type"})) return key;
  }
  return std::nullopt;
}

Diagnostic unknown_type_error(const Kind& kind, const std::string& type, const Place& place) {
  return place.diagnose(Code::unknown_type, fmt::format("there is no {} `{}`", kind.name, type));
}

}  // namespace

std::vector<std::string> PythonSupport::package_names() const {
  std::vector<std::string> names;
  for (const Package& package : packages) names.push_back(package.name);
  return names;
}

void Registry::add_entry(const Kind& kind, std::string name, Entry entry) {
  Family& family = families_[std::string(kind.name)];
  family.default_type = kind.default_type;
  entry.plugin = adding_plugin_;
  const auto [taken, added] = family.types.try_emplace(std::move(name), std::move(entry));
  if (added) return;
  const std::string& owner = taken->second.plugin;
  throw Error(Diagnostic(Code::invalid_plugin,
                         fmt::format("the {} `{}` is already {}", kind.name, taken->first,
                                     owner.empty() ? "built in" : fmt::format("in the plugin `{}`", owner)))
                  .with_help("register it under another name"));
}

void Registry::add_unsupported(const Kind& kind, const std::vector<std::string>& names) {
  families_[std::string(kind.name)].lacking.insert(names.begin(), names.end());
}

void Registry::add_plugin(const std::string& name, const std::string& file, void (*entry)(Registry&)) {
  Registry extended = *this;
  extended.adding_plugin_ = name;
  entry(extended);
  families_ = std::move(extended.families_);
  hidden_plugins_ = std::move(extended.hidden_plugins_);
  python_ = std::move(extended.python_);
  parquet_ = std::move(extended.parquet_);
  plugins_[name] = file;
}

void Registry::hide_plugin() {
  if (!adding_plugin_.empty()) hidden_plugins_.insert(adding_plugin_);
}

std::optional<Diagnostic> Registry::diagnose_unavailable(const Kind& kind, const std::string& type,
                                                         const Place& place) const {
  if (const auto plugin = installed_plugin_with(kind, type)) {
    if (plugin == kPythonPlugin) {
      return unknown_type_error(kind, type, place)
          .with_note("it needs a Python package")
          .with_help("pass `--include-package PACKAGE`, with the package of its `class`");
    }
    return unknown_type_error(kind, type, place)
        .with_note(fmt::format("the installed plugin `{}` has it", *plugin))
        .with_help(fmt::format("add `plugins: ['{0}']` to the config, or pass `--include-package {0}`", *plugin));
  }
  const auto family = families_.find(kind.name);
  if (family == families_.end() || !family->second.lacking.contains(type)) return std::nullopt;
  return place
      .diagnose(Code::unsupported, fmt::format("AllenNLP has the {} `{}`, and trainer does not", kind.name, type))
      .with_help(fmt::format("`trainer describe {}` lists the available types; a plugin can add one",
                             schema::key_of(kind.name)));
}

std::any Registry::read(const Kind& kind, const Node& node) const {
  if (node.value.is_string()) return read(kind, {Json{{"type", node.value}}, node.place, *this});
  if (!node.expect(node.value.is_object(), "an object or the name of a type")) return {};

  static const std::map<std::string, Entry> no_types;
  const auto found = families_.find(kind.name);
  const auto& types = found == families_.end() ? no_types : found->second.types;

  std::string type(kind.default_type);
  const std::optional<std::string> key = type_key_of(node.value);
  const Place place = node.place / key.value_or("type");
  if (key) {
    if (!node[*key].expect(node.value.at(*key).is_string(), "a string")) return {};
    type = node.value.at(*key);
  } else if (type.empty()) {
    place.report(place.diagnose(Code::missing_key, fmt::format("`{}` needs `type`", node.place.path()))
                     .with_help("the available types are " + quote_all(keys_of(types))));
    return {};
  }

  if (!types.contains(type)) {
    if (const auto unavailable = diagnose_unavailable(kind, type, place)) {
      place.report(*unavailable);
      return {};
    }
    const std::vector<std::string> names = keys_of(types);
    place.report(unknown_type_error(kind, type, place).with_help(names.empty() ? "" : suggest(type, names, "types")));
    // After a typo, check the block as the intended type, so that its other errors are reported too.
    const auto meant = nearest(type, names);
    if (!meant || std::abs(std::ssize(*meant) - std::ssize(type)) > 2) return {};
    type = *meant;
  }
  const Entry& entry = types.at(type);
  if (!entry.plugin.empty()) node.place.note_plugin(entry.plugin);
  Fields fields;
  fields("type", type, "The kind of component.");
  return entry.read(fields, &node);
}

}  // namespace trainer
