#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "trainer/base/json.h"

// nlohmann_json's parsers and writers are large templates, so these wrappers instantiate them only once.
namespace trainer {

/// Throws `Json::parse_error`.
[[nodiscard]] Json parse_json(std::string_view text);
/// On a syntax error, returns a value for which `is_discarded()` is true.
[[nodiscard]] Json try_parse_json(std::string_view text);

/// Throws `Json::type_error` unless `value` is an integer that fits. `get<int64_t>()` would truncate a fraction, and is
/// undefined for a number such as 1e36.
[[nodiscard]] int64_t integer_of(const Json& value);

/// Unlike JSON text, CBOR preserves every double, including NaN and the infinities.
[[nodiscard]] std::vector<uint8_t> to_cbor(const Json& value);
[[nodiscard]] Json from_cbor(std::span<const uint8_t> bytes);

}  // namespace trainer
