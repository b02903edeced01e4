#pragma once

#include <nlohmann/json.hpp>
#include <string>

// Compiled once, in json.cpp.
extern template class nlohmann::basic_json<>;

namespace trainer {

using Json = nlohmann::json;

/// Serializes `value`, on one line unless `indent` is given. Bytes that are not UTF-8 become U+FFFD, and all control
/// characters are escaped.
std::string to_text(const Json& value, int indent = -1);

}  // namespace trainer
