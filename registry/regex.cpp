#include "registry/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <format>

namespace trainer {

Regex::Regex(std::string pattern, Place place) : pattern_(std::move(pattern)), place_(std::move(place)) {
  int failure = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern_.data()), pattern_.size(),
                                   PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &failure, &offset, nullptr);
  if (code == nullptr) {
    std::array<char, 256> reason{};
    pcre2_get_error_message(failure, reinterpret_cast<PCRE2_UCHAR*>(reason.data()), reason.size());
    throw Error(place_.diagnose(Code::invalid_regex, std::format("`{}` is not a regular expression", pattern_))
                    .with_note(std::format("{}, at character {}", reason.data(), offset)));
  }
  compiled_ = std::shared_ptr<pcre2_code>(code, &pcre2_code_free);
}

std::vector<std::string> Regex::captures(std::string_view text) const {
  if (!compiled_) return {};
  const auto* code = static_cast<const pcre2_code*>(compiled_.get());
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create_from_pattern(code, nullptr), &pcre2_match_data_free);
  if (pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0, match.get(), nullptr) < 0) {
    return {};
  }
  const size_t* bounds = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string> groups(pcre2_get_ovector_count(match.get()));
  for (size_t i = 0; i < groups.size(); ++i) {
    if (bounds[2 * i] != PCRE2_UNSET) groups[i] = text.substr(bounds[2 * i], bounds[(2 * i) + 1] - bounds[2 * i]);
  }
  return groups;
}

bool any_matches(const std::vector<Regex>& regexes, std::string_view text) {
  return std::ranges::any_of(regexes, [text](const Regex& regex) { return regex.matches(text); });
}

}  // namespace trainer
