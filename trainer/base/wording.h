#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trainer/base/api.h"

// Helpers for formatting messages.
namespace trainer {

/// The candidate that `name` is probably a misspelling of.
[[nodiscard]] std::optional<std::string> nearest(std::string_view name, const std::vector<std::string>& candidates);

/// "did you mean `x`?" if a candidate is close to `name`; otherwise all of them, as in "the keys here: `a` and `b`".
[[nodiscard]] TRAINER_API std::string suggest(std::string_view name, const std::vector<std::string>& candidates,
                                              std::string_view what);

/// "`a`, `b` and `c`", or "`a`, `b` and 7 more" past `limit` names.
[[nodiscard]] TRAINER_API std::string quote_all(const std::vector<std::string>& names, size_t limit = 30);

/// "1 row", "2 rows". `plural` is for nouns that take more than an s.
[[nodiscard]] TRAINER_API std::string counted(int64_t count, std::string_view noun, std::string_view plural = {});

/// "950", "148 k", "22.7 M".
[[nodiscard]] std::string abbreviated(double count);

[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

template <class Value>
[[nodiscard]] std::vector<std::string> keys_of(const std::map<std::string, Value>& map) {
  std::vector<std::string> keys;
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

}  // namespace trainer
