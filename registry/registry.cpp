#include "registry/registry.h"

#include <format>
#include <stdexcept>

#include "registry/wording.h"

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

}  // namespace

void Registry::add(const Kind& kind, std::string name, const Entry& entry) {
  const auto [taken, added] = kinds_[std::string(kind.name)].try_emplace(std::move(name), entry);
  if (!added) throw std::logic_error(std::format("the {} `{}` is registered twice", kind.name, taken->first));
}

std::any Registry::read(const Kind& kind, const Node& node) const {
  if (node.value.is_string()) return read(kind, {Json{{"type", node.value}}, node.place, *this});
  if (!node.expect(node.value.is_object(), "an object or the name of a type")) return {};

  static const std::map<std::string, Entry> no_types;
  const auto found = kinds_.find(kind.name);
  const auto& types = found == kinds_.end() ? no_types : found->second;
  std::vector<std::string> names;
  for (const auto& [name, entry] : types) names.push_back(name);

  std::string type(kind.default_type);
  const std::optional<std::string> key = type_key_of(node.value);
  const Place place = node.place / key.value_or("type");
  if (key) {
    if (!node[*key].expect(node.value.at(*key).is_string(), "a string")) return {};
    type = node.value.at(*key);
  } else if (type.empty()) {
    place.report(place.diagnose(Code::missing_key, std::format("`{}` needs `type`", node.place.path()))
                     .with_help("the types here: " + quote_all(names)));
    return {};
  }

  if (!types.contains(type)) {
    place.report(place.diagnose(Code::unknown_type, std::format("there is no {} `{}`", kind.name, type))
                     .with_help(suggest(type, names, "types")));
    // After a mere slip, the block's other mistakes can be named too.
    const auto meant = nearest(type, names);
    if (!meant || std::abs(std::ssize(*meant) - std::ssize(type)) > 2) return {};
    type = *meant;
  }
  Fields fields;
  fields("type", type, "The kind of component.");
  return types.at(type).read(node, fields);
}

}  // namespace trainer
