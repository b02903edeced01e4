#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "registry/config.h"
#include "trainer/base/api.h"

namespace trainer {

/// A regular expression in Python's dialect. It matches anywhere in a text, as `re.search` does.
class TRAINER_API Regex {
 public:
  Regex() = default;
  /// Throws `invalid-regex`.
  explicit Regex(std::string pattern, Place place = {});

  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  [[nodiscard]] const Place& place() const { return place_; }

  [[nodiscard]] bool matches(std::string_view text) const { return !captures(text).empty(); }
  [[nodiscard]] bool can_match_empty() const;
  /// The first match, then each of its groups; empty if there is none.
  [[nodiscard]] std::vector<std::string> captures(std::string_view text) const;
  /// The matches from left to right, up to the first empty one.
  [[nodiscard]] std::vector<std::string_view> find_all(std::string_view text) const;

 private:
  std::string pattern_;
  Place place_;
  std::shared_ptr<const void> compiled_;
};

[[nodiscard]] bool any_matches(const std::vector<Regex>& regexes, std::string_view text);

}  // namespace trainer
