#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "trainer/base/json.h"

// Builders of JSON Schema (2020-12). Each result has a `title`, which `describe` prints as the type.
namespace trainer::schema {

[[nodiscard]] Json plain(std::string_view type, std::string_view title = {});
[[nodiscard]] Json boolean();
/// Also takes null, and the string "None".
[[nodiscard]] Json nullable(const Json& inner);
[[nodiscard]] Json either(const Json& first, const Json& second);
[[nodiscard]] Json list(const Json& item);
[[nodiscard]] Json tuple(const std::vector<Json>& items);
[[nodiscard]] Json map(const Json& value);
/// A block of any type of the kind.
[[nodiscard]] Json component(std::string_view kind);

/// "token embedder" gives "token_embedder".
[[nodiscard]] std::string key_of(std::string_view kind);

/// Adds `constraint` to the numbers or strings that `target` describes, inside lists too.
void constrain(Json& target, const Json& constraint);

}  // namespace trainer::schema
