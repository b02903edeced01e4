#include "registry/catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "trainer/base/wording.h"

namespace trainer {
namespace {

Json schema_of(const Registry::Entry& entry) {
  Fields fields;
  entry.read(fields, nullptr);
  Json block = fields.schema();
  block["description"] = entry.doc;
  return block;
}

Json schema_of(const Registry::Family& family) {
  Json bare_names = Json::array();
  Json cases = Json::array();
  for (const auto& [name, entry] : family.types) {
    Json block = schema_of(entry);
    block["properties"]["type"] = {{"const", name}};
    if (block["required"].empty()) bare_names.push_back(name);
    Json condition = {{"properties", {{"type", {{"const", name}}}}}};
    if (name != family.default_type) condition["required"] = {"type"};
    cases.push_back({{"if", condition}, {"then", block}});
  }
  Json block = {{"type", "object"}, {"properties", {{"type", {{"enum", keys_of(family.types)}}}}}};
  if (!cases.empty()) block["allOf"] = cases;
  if (family.default_type.empty()) block["required"] = {"type"};
  return {{"if", {{"type", "string"}}}, {"then", {{"enum", bare_names}}}, {"else", block}};
}

/// The first subschema with `key`, looking through `nullable` and lists.
const Json* find_subschema(const Json& subschema, const char* key) {
  if (subschema.contains(key)) return &subschema;
  if (subschema.contains("items")) return find_subschema(subschema["items"], key);
  return subschema.contains("anyOf") ? find_subschema(subschema["anyOf"].front(), key) : nullptr;
}

std::string type_text(const Json& option) {
  std::string text = option.value("title", "value");
  if (const Json* choice = find_subschema(option, "enum"); choice != nullptr && choice->contains("type")) {
    std::vector<std::string> names;
    for (const Json& name : choice->at("enum")) names.push_back(to_text(name));
    text = (text.starts_with("list") ? "list of " : "") + join(names, ", ");
  }
  for (const auto& [keyword, sign] :
       {std::pair("minimum", "≥"), {"exclusiveMinimum", ">"}, {"maximum", "≤"}, {"exclusiveMaximum", "<"}}) {
    if (const Json* bound = find_subschema(option, keyword)) {
      text += fmt::format(" {} {}", sign, bound->at(keyword).get<double>());
    }
  }
  return text;
}

struct OptionRow {
  std::string name;
  std::string type;
  std::string fallback;  ///< "required", a default, or empty.
  std::string doc;
};

/// Required options first. Those of an inner block follow it, under dotted names.
void add_rows(const Json& block, const std::string& prefix, bool descend, std::vector<OptionRow>& rows) {
  for (const bool required : {true, false}) {
    for (const auto& [name, option] : block.at("properties").items()) {
      if (option.contains("deprecated") || required != (std::ranges::count(block.at("required"), Json(name)) > 0)) {
        continue;
      }
      const std::string fallback = option.contains("default") ? to_text(option["default"]) : "";
      rows.push_back({prefix + name, type_text(option), required ? "required" : fallback, option.at("description")});
      const Json* inner = find_subschema(option, "properties");
      if (descend && inner != nullptr) add_rows(*inner, prefix + name + ".", true, rows);
    }
  }
}

std::vector<OptionRow> rows_of(const Json& block, bool descend = true) {
  std::vector<OptionRow> rows;
  add_rows(block, "", descend, rows);
  return rows;
}

std::string as_text(const std::vector<OptionRow>& rows) {
  std::string text;
  for (const OptionRow& row : rows) {
    const std::string fallback = row.fallback == "required" ? ", required" : " = " + row.fallback;
    text += fmt::format("\n  {}: {}{}\n      {}\n", row.name, row.type, row.fallback.empty() ? "" : fallback, row.doc);
  }
  return rows.empty() ? "\n  It has no options.\n" : text;
}

std::string as_table(const std::vector<OptionRow>& rows) {
  const auto cell = [](const std::string& text) { return join(split(text, '|'), "\\|"); };
  std::string text = "\n| Option | Type | Default | Meaning |\n|---|---|---|---|\n";
  for (const OptionRow& row : rows) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", row.name, cell(row.type), cell(row.fallback), cell(row.doc));
  }
  return rows.empty() ? "" : text;
}

std::string summary_of(const std::string& type, const Registry::Family& family) {
  const Registry::Entry& entry = family.types.at(type);
  return entry.doc + (type == family.default_type ? " The default." : "") +
         (entry.plugin.empty() ? "" : fmt::format(" From the plugin `{}`.", entry.plugin));
}

/// The top level's blocks that are not components, by key.
std::map<std::string, Json> blocks_of(const Json& root) {
  std::map<std::string, Json> blocks;
  for (const auto& [name, option] : root.at("properties").items()) {
    const Json* inner = find_subschema(option, "properties");
    if (inner != nullptr && !name.starts_with("validation_")) blocks[name] = *inner;
  }
  return blocks;
}

std::vector<std::string> listed_types(const Registry::Family& family, const std::set<std::string>& hidden) {
  std::vector<std::string> names;
  for (const auto& [name, entry] : family.types) {
    if (!hidden.contains(entry.plugin)) names.push_back(name);
  }
  return names;
}

std::string describe_family(const std::string& kind, const Registry::Family& family, const std::string& type,
                            const std::set<std::string>& hidden) {
  std::vector<std::string> names = listed_types(family, hidden);
  if (names.empty()) names = keys_of(family.types);  // The user has named a hidden kind.
  if (type.empty()) {
    std::string text;
    for (const std::string& name : names) text += fmt::format("{}\n    {}\n", name, summary_of(name, family));
    return text;
  }
  if (!family.types.contains(type)) {
    throw Error(Diagnostic(Code::unknown_type, fmt::format("there is no {} `{}`", kind, type))
                    .with_help(suggest(type, names, "types")));
  }
  return fmt::format("{} {}: {}\n{}", kind, type, summary_of(type, family),
                     as_text(rows_of(schema_of(family.types.at(type)))));
}

}  // namespace

Json config_schema(const Json& root, const Registry& registry) {
  Json document = root;
  document["$schema"] = "https://json-schema.org/draft/2020-12/schema";
  document["title"] = "A config for trainer";
  for (const auto& [kind, family] : registry.families()) document["$defs"][schema::key_of(kind)] = schema_of(family);
  return document;
}

std::string describe_kinds(const Registry& registry, const std::set<std::string>& hidden) {
  std::string text;
  for (const auto& [kind, family] : registry.families()) {
    const std::vector<std::string> names = listed_types(family, hidden);
    if (!names.empty()) text += fmt::format("{}\n    {}\n", schema::key_of(kind), join(names, ", "));
  }
  return text;
}

std::string describe(const std::string& subject, const std::string& type, const Json& root, const Registry& registry,
                     const std::set<std::string>& hidden) {
  std::map<std::string, Json> blocks = blocks_of(root);
  blocks["config"] = root;
  std::vector<std::string> subjects = keys_of(blocks);
  for (const auto& [kind, family] : registry.families()) {
    if (schema::key_of(kind) == schema::key_of(subject)) return describe_family(kind, family, type, hidden);
    if (!listed_types(family, hidden).empty()) subjects.push_back(schema::key_of(kind));
  }
  if (!blocks.contains(subject)) {
    throw Error(Diagnostic(Code::unknown_type, fmt::format("there is no kind `{}`", subject))
                    .with_help(suggest(subject, subjects, "kinds")));
  }
  if (!type.empty()) throw Error(Code::unknown_type, fmt::format("`{}` is a block, and has no types", subject));
  return subject + "\n" + as_text(rows_of(blocks.at(subject), subject != "config"));
}

std::string reference_manual(const Json& root, const Registry& registry, const std::set<std::string>& hidden) {
  std::string text = "# Components\n\n`trainer describe --markdown` writes this page from the options' declarations.\n";
  text += "\n## The top level\n" + as_table(rows_of(root, false));
  for (const auto& [name, block] : blocks_of(root)) {
    text += fmt::format("\n## `{}`\n{}", name, as_table(rows_of(block)));
  }
  for (const auto& [kind, family] : registry.families()) {
    const std::vector<std::string> names = listed_types(family, hidden);
    if (!names.empty()) text += fmt::format("\n## Kind: {}\n", kind);
    for (const std::string& name : names) {
      const std::string options = as_table(rows_of(schema_of(family.types.at(name))));
      text += fmt::format("\n### `{}`\n\n{}\n{}", name, summary_of(name, family), options);
    }
  }
  return text;
}

}  // namespace trainer
