#pragma once

#include "trainer/base/json.h"
#include "trainer/text/word_offsets.h"

// Entities as labelling tools export them: doccano, Label Studio, Prodigy and spaCy.
namespace trainer {

struct Entity {
  std::string label;
  CharacterSpan span;
};

/// The keys under which those tools keep a row's entities.
[[nodiscard]] std::vector<std::string> usual_entity_keys();

/// Whether `value` is a list whose first item is an entity.
[[nodiscard]] bool lists_entities(const Json& value);

/// Label Studio's full export has the text in `data`, and the entities in its first annotation. This gives such a row
/// the shape of the others, with the key "entities". It gives null for a row that was rejected or not annotated.
[[nodiscard]] Json flattened_annotation(Json row);

/// The entities of `list` in the order of the text. One that does not fit `text`, or overlaps another, is
/// `invalid-data`.
[[nodiscard]] std::vector<Entity> entities_in(const Json& list, std::u32string_view text);

}  // namespace trainer
