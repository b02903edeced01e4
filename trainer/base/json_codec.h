#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "trainer/base/json.h"

// The library's parsers and writers are large templates, which these compile once.
namespace trainer {

/// Throws `Json::parse_error`.
[[nodiscard]] Json parse_json(std::string_view text);
/// Gives a value that `is_discarded` in place of the error.
[[nodiscard]] Json try_parse_json(std::string_view text);

/// CBOR keeps every double as it is, and a NaN too.
[[nodiscard]] std::vector<uint8_t> to_cbor(const Json& value);
[[nodiscard]] Json from_cbor(std::span<const uint8_t> bytes);

}  // namespace trainer
