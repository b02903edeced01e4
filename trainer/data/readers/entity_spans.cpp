#include "trainer/data/readers/entity_spans.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/data/readers/records.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

Json first_present(const Json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (object.is_object() && object.contains(key)) return object.at(key);
  }
  return {};
}

/// `[start, end, label]`, with null for each one that `item` does not have.
Json entity_triple(const Json& item) {
  if (item.is_array() && item.size() == 3) return item;
  Json label = first_present(item, {"label", "labels", "type", "entity", "tag"});
  if (label.is_array() && label.size() == 1) label = Json(label.front());
  return Json::array(
      {first_present(item, {"start", "start_offset"}), first_present(item, {"end", "end_offset"}), label});
}

bool is_entity_triple(const Json& triple) {
  return triple[0].is_number_unsigned() && triple[1].is_number_unsigned() &&
         (triple[2].is_string() || triple[2].is_number());
}

Entity entity_of(const Json& item, std::u32string_view text) {
  const Json triple = entity_triple(item);
  if (!is_entity_triple(triple)) {
    throw Error(Diagnostic(Code::invalid_data, fmt::format("`{}` is not an entity", to_text(item)))
                    .with_help(R"(write [0, 3, "PER"] or {"start": 0, "end": 3, "label": "PER"})"));
  }
  Entity entity{json_value({{"label", triple[2]}}, {.names = {"label"}, .is_label = true}), {triple[0], triple[1]}};
  const auto [start, end] = entity.span;
  const char* help = "offsets count characters from 0, an emoji as one, and the end is not included";
  if (start >= end || end > text.size()) {
    throw Error(
        Diagnostic(Code::invalid_data, fmt::format("the entity from {} to {} is not in the text, of {} characters",
                                                   start, end, text.size()))
            .with_help(help));
  }
  const std::string found = unicode::encode(text.substr(start, end - start));
  if (const Json stated = first_present(item, {"text"});
      stated.is_string() && trimmed_label(stated.get<std::string>()) != trimmed_label(found)) {
    throw Error(Diagnostic(Code::invalid_data, fmt::format("the entity says `{}`, but the text from {} to {} is `{}`",
                                                           stated.get<std::string>(), start, end, found))
                    .with_help(help));
  }
  return entity;
}

}  // namespace

std::vector<std::string> usual_entity_keys() { return {"entities", "spans", "label", "labels"}; }

bool lists_entities(const Json& value) {
  return value.is_array() && !value.empty() && is_entity_triple(entity_triple(value.front()));
}

Json flattened_annotation(Json row) {
  if (const Json answer = first_present(row, {"answer"}); answer == "reject" || answer == "ignore") return {};
  const Json annotations = first_present(row, {"annotations"});
  if (!annotations.is_array() || !first_present(row, {"data"}).is_object()) return row;
  const auto done = std::ranges::find_if(
      annotations, [](const Json& annotation) { return first_present(annotation, {"was_cancelled"}) != true; });
  if (done == annotations.end()) return {};
  Json flat = row.at("data");
  Json& entities = flat["entities"] = Json::array();
  for (const Json& result : first_present(*done, {"result"})) {
    if (first_present(result, {"type"}) == "labels") entities.push_back(first_present(result, {"value"}));
  }
  return flat;
}

std::vector<Entity> entities_in(const Json& list, std::u32string_view text) {
  if (!list.is_array() && !list.is_null()) {
    throw Error(Code::invalid_data, fmt::format("the entities must be a list, but are `{}`", to_text(list)));
  }
  std::vector<Entity> entities;
  for (const Json& item : list) entities.push_back(entity_of(item, text));
  const auto identity = [](const Entity& entity) { return std::tie(entity.span.start, entity.span.end, entity.label); };
  std::ranges::sort(entities, {}, identity);
  entities.erase(std::ranges::unique(entities, {}, identity).begin(), entities.end());
  const auto overlap =
      std::ranges::adjacent_find(entities, [](const Entity& a, const Entity& b) { return b.span.start < a.span.end; });
  if (overlap == entities.end()) return entities;
  const auto shown = [](const Entity& entity) {
    return fmt::format("`{}` from {} to {}", entity.label, entity.span.start, entity.span.end);
  };
  throw Error(Diagnostic(Code::invalid_data,
                         fmt::format("the entities {} and {} overlap", shown(overlap[0]), shown(overlap[1])))
                  .with_help("keep one of them, since a word has one tag"));
}

}  // namespace trainer
