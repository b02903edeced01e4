#include "trainer/report/outline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "trainer/base/escaping.h"
#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

void add_entry(ModuleTree& node, const OutlineEntry& entry) {
  node.size += entry.size;
  node.states.insert(entry.state);
  if (entry.gradient_norm) node.gradient_norm = std::hypot(node.gradient_norm.value_or(0), *entry.gradient_norm);
}

void simplify(ModuleTree& node) {
  const auto is_parameter = [](const ModuleTree& child) { return child.children.empty(); };
  if (node.states.size() == 1 && std::ranges::all_of(node.children, is_parameter)) node.children.clear();
  std::ranges::for_each(node.children, simplify);
  if (node.children.size() != 1) return;
  ModuleTree only = std::move(node.children.front());
  node.name += "." + only.name;
  node.children = std::move(only.children);
}

using TreeRow = std::array<std::string, 4>;

void add_rows(const ModuleTree& node, const std::string& branch, const std::string& indent, int depth,
              std::vector<TreeRow>& rows) {
  rows.push_back({branch + escaped(node.name), abbreviated(static_cast<double>(node.size)), node.norm_text(),
                  join({node.states.begin(), node.states.end()}, ", ")});
  if (!node.unfolds(depth)) return;
  for (const ModuleTree& child : node.children) {
    const bool last = &child == &node.children.back();
    add_rows(child, indent + (last ? "└─ " : "├─ "), indent + (last ? "   " : "│  "), depth - 1, rows);
  }
}

size_t characters_in(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

}  // namespace

void to_json(Json& json, const OutlineEntry& entry) {
  json = {{"name", entry.name},
          {"size", entry.size},
          {"state", entry.state},
          {"gradient_norm", entry.gradient_norm ? Json(*entry.gradient_norm) : Json()}};
}

void from_json(const Json& json, OutlineEntry& entry) {
  entry = {json.at("name"), integer_of(json.at("size")), json.at("state")};
  if (const Json& norm = json.at("gradient_norm"); norm.is_number()) entry.gradient_norm = norm.get<double>();
}

void mark_states(Outline& outline, const std::vector<Diagnostic>& diagnostics) {
  for (const Diagnostic& diagnostic : diagnostics) {
    const bool disconnected = diagnostic.code == Code::disconnected_parameters;
    if (!disconnected && diagnostic.code != Code::conditional_parameters) continue;
    const std::set<std::string> names(diagnostic.parameters.begin(), diagnostic.parameters.end());
    for (OutlineEntry& entry : outline) {
      // A warning may have been disproved by a later gradient.
      const bool disproved = disconnected && diagnostic.severity != Severity::error && entry.gradient_norm;
      if (names.contains(entry.name) && !disproved) entry.state = disconnected ? "disconnected" : "conditional";
    }
  }
}

ModuleTree ModuleTree::of(const Outline& outline) {
  ModuleTree root;
  root.name = "model";
  for (const OutlineEntry& entry : outline) {
    ModuleTree* node = &root;
    add_entry(root, entry);
    for (const std::string& part : split(entry.name, '.')) {
      const auto found = std::ranges::find(node->children, part, &ModuleTree::name);
      node = found != node->children.end() ? &*found : &node->children.emplace_back();
      node->name = part;
      add_entry(*node, entry);
    }
  }
  std::ranges::for_each(root.children, simplify);
  return root;
}

std::string ModuleTree::norm_text() const { return gradient_norm ? fmt::format("{:.3g}", *gradient_norm) : "-"; }

std::string tree_text(const ModuleTree& tree, int depth) {
  std::vector<TreeRow> rows = {{"module", "parameters", "gradient", "state"}};
  add_rows(tree, "", "", depth, rows);
  size_t width = 0;
  for (const TreeRow& row : rows) width = std::max(width, characters_in(row[0]));
  std::string text;
  for (const auto& [name, size, norm, state] : rows) {
    text += fmt::format("{}{}  {:>10}  {:>8}  {}\n", name, std::string(width - characters_in(name), ' '), size, norm,
                        escaped(state));
  }
  return text;
}

}  // namespace trainer
