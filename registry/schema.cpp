#include "registry/schema.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"

namespace trainer::schema {
namespace {

std::string title_of(const Json& subschema) { return subschema.value("title", "value"); }

}  // namespace

Json plain(std::string_view type, std::string_view title) {
  return {{"type", type}, {"title", title.empty() ? type : title}};
}

Json boolean() { return {{"enum", {true, false, 0, 1}}, {"title", "boolean"}}; }

Json nullable(const Json& inner) {
  return {{"anyOf", {inner, {{"enum", {nullptr, "None"}}}}}, {"title", title_of(inner)}};
}

Json either(const Json& first, const Json& second) {
  return {{"anyOf", {first, second}}, {"title", title_of(first) + " or " + title_of(second)}};
}

Json list(const Json& item) { return {{"type", "array"}, {"items", item}, {"title", "list of " + title_of(item)}}; }

Json tuple(const std::vector<Json>& items) {
  std::vector<std::string> titles;
  for (const Json& item : items) titles.push_back(title_of(item));
  return {{"type", "array"},
          {"prefixItems", items},
          {"minItems", items.size()},
          {"maxItems", items.size()},
          {"title", fmt::format("[{}]", join(titles, ", "))}};
}

Json map(const Json& value) {
  return {{"type", "object"}, {"additionalProperties", value}, {"title", "map of " + title_of(value)}};
}

Json component(std::string_view kind) { return {{"$ref", "#/$defs/" + key_of(kind)}, {"title", kind}}; }

std::string key_of(std::string_view kind) {
  std::string key(kind);
  std::ranges::replace(key, ' ', '_');
  return key;
}

void constrain(Json& target, const Json& constraint) {
  for (const char* key : {"anyOf", "prefixItems"}) {
    if (!target.contains(key)) continue;
    for (Json& inner : target[key]) constrain(inner, constraint);
  }
  if (target.contains("items")) constrain(target["items"], constraint);
  const std::string type = target.value("type", "");
  if (constraint.contains("enum") ? type == "string" : type == "number" || type == "integer") target.update(constraint);
}

}  // namespace trainer::schema
