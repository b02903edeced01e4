#include "plugins/python/signatures.h"

#include <algorithm>

#include "registry/plugin_loader.h"
#include "trainer/base/wording.h"

namespace trainer::python {
namespace {

/// Whether `value` has the right JSON type, ignoring its items. AllenNLP lets integers and booleans substitute for
/// each other.
bool fits(const Json& shape, const Json& value) {
  const std::string category = shape.at("is");
  if (category == "boolean" || category == "integer") return value.is_boolean() || value.is_number_integer();
  if (category == "number") return value.is_number();
  if (category == "string") return value.is_string();
  if (category == "list" || category == "tuple") return value.is_array();
  if (category == "map" || category == "block") return value.is_object();
  if (category == "component") return value.is_object() || value.is_string();
  return category == "any" || std::ranges::any_of(shape.at("of"), [&](const Json& part) { return fits(part, value); });
}

/// "list of integer"
std::string title_of(const Json& shape) {
  const std::string category = shape.at("is");
  if (category == "component") return shape.at("name");
  if (!shape.contains("of")) return category == "any" ? "value" : category;
  std::vector<std::string> parts;
  for (const Json& part : shape.at("of")) parts.push_back(title_of(part));
  if (category == "tuple") return "[" + join(parts, ", ") + "]";
  return (category == "list" || category == "map" ? category + " of " : "") + join(parts, " or ");
}

std::string expectation_of(const Json& shape) {
  const std::string title = title_of(shape);
  if (title.starts_with('[')) return "a list " + title;
  return (std::string_view("aeiou").find(title.front()) == std::string_view::npos ? "a " : "an ") + title;
}

}  // namespace

Signatures::Signatures(Json catalog) : catalog_(std::move(catalog)) {
  for (const auto& [registry, timing] : {std::pair(&eager_, Timing::eager), {&lazy_, Timing::lazy}}) {
    for (const auto& [kind, content] : kinds().items()) {
      Registry::Family family{content.at("default"), {}, {}};
      for (const auto& [type, signature] : content.at("types").items()) {
        const auto read = [this, &signature = signature, timing](Fields& fields, const Node* node) -> std::any {
          declare(signature, fields, {}, timing);
          if (node != nullptr) std::ignore = fields.read(*node);
          return {};
        };
        family.types[type] = {signature.at("doc"), read, kPythonPlugin};
      }
      registry->replace_family(kind, std::move(family));
    }
  }
}

void Signatures::declare(const Json& signature, Fields& fields, const std::set<std::string>& taken) const {
  declare(signature, fields, taken, Timing::eager);
}

void Signatures::declare(const Json& signature, Fields& fields, const std::set<std::string>& taken,
                         Timing timing) const {
  if (signature.at("open") == true) fields.allow_other_keys();
  for (const Json& option : signature.at("options")) {
    if (option.at("name") == "type" || taken.contains(option.at("name"))) continue;
    const Json& shape = option.at("shape");
    Field& field = fields.custom(
        option.at("name"), option.at("doc"), [] { return Json::object(); },
        [this, shape, timing](const Node& node) { check(shape, node, timing); });
    field.described_as(title_of(shape), option.at("default"));
    if (option.at("required") == true && timing == Timing::eager) field.required();
  }
}

void Signatures::check(const Json& shape, const Node& node, Timing timing) const {
  // AllenNLP takes a `_pretrained` module from an archive.
  if (node.value.is_null() || node.value.contains("_pretrained")) return;
  if (!node.expect(fits(shape, node.value), expectation_of(shape))) return;
  const std::string category = shape.at("is");
  if (category == "component") {
    const auto kind = kinds().find(shape.at("name"));
    const Registry& registry = timing == Timing::eager ? eager_ : lazy_;
    std::ignore = registry.read({kind.key(), kind->at("default").get_ref<const std::string&>()}, node);
  } else if (category == "block") {
    Fields fields;
    declare(catalog_.at("blocks").at(shape.at("name")), fields, {}, timing);
    std::ignore = fields.read(node);
  } else if (shape.contains("of")) {
    check_parts(shape, node, category == "lazy" ? Timing::lazy : timing);
  }
}

void Signatures::check_parts(const Json& shape, const Node& node, Timing timing) const {
  const Json& parts = shape.at("of");
  if (shape.at("is") == "map") {
    for (const auto& [key, item] : node.value.items()) check(parts.front(), node[key], timing);
  } else if (shape.at("is") == "list") {
    for (size_t i = 0; i < node.value.size(); ++i) check(parts.front(), node[i], timing);
  } else if (shape.at("is") == "tuple") {
    for (size_t i = 0; i < std::min(parts.size(), node.value.size()); ++i) check(parts[i], node[i], timing);
  } else {
    const auto matches = [&](const Json& part) { return fits(part, node.value); };
    if (std::ranges::count_if(parts, matches) == 1) check(*std::ranges::find_if(parts, matches), node, timing);
  }
}

}  // namespace trainer::python
