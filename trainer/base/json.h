#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace trainer {

using Json = nlohmann::json;

/// Serializes `value`, on one line unless `indent` is given. Bytes that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace trainer
