#include "registry/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <fmt/format.h>
#include <pcre2.h>

#include <algorithm>
#include <array>

namespace trainer {

namespace {

class Matcher {
 public:
  explicit Matcher(const void* compiled)
      : code_(static_cast<const pcre2_code*>(compiled)),
        match_(pcre2_match_data_create_from_pattern(code_, nullptr), &pcre2_match_data_free) {}

  [[nodiscard]] bool search(std::string_view text, size_t start) {
    const auto* bytes = reinterpret_cast<PCRE2_SPTR>(text.empty() ? "" : text.data());
    int status = pcre2_match(code_, bytes, text.size(), start, 0, match_.get(), nullptr);
    if (status == PCRE2_ERROR_JIT_STACKLIMIT) {
      status = pcre2_match(code_, bytes, text.size(), start, PCRE2_NO_JIT, match_.get(), nullptr);
    }
    if (status < PCRE2_ERROR_NOMATCH) {
      throw Error(Code::invalid_regex, "a regular expression exceeds the backtracking limit on this text");
    }
    text_ = text;
    return status >= 0;
  }

  [[nodiscard]] size_t group_count() const { return pcre2_get_ovector_count(match_.get()); }

  [[nodiscard]] std::string_view group(size_t index) const {
    const size_t* bounds = pcre2_get_ovector_pointer(match_.get()) + (2 * index);
    return bounds[0] == PCRE2_UNSET ? std::string_view() : text_.substr(bounds[0], bounds[1] - bounds[0]);
  }

 private:
  const pcre2_code* code_;
  std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match_;
  std::string_view text_;
};

}  // namespace

Regex::Regex(std::string pattern, Place place) : pattern_(std::move(pattern)), place_(std::move(place)) {
  int failure = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern_.data()), pattern_.size(),
                                   PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF, &failure, &offset, nullptr);
  if (code == nullptr) {
    std::array<char, 256> reason{};
    pcre2_get_error_message(failure, reinterpret_cast<PCRE2_UCHAR*>(reason.data()), reason.size());
    throw Error(place_.diagnose(Code::invalid_regex, fmt::format("`{}` is not a regular expression", pattern_))
                    .with_note(fmt::format("{}, at character {}", reason.data(), offset)));
  }
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where this fails, matching is only slower.
  compiled_ = std::shared_ptr<pcre2_code>(code, &pcre2_code_free);
}

bool Regex::can_match_empty() const {
  uint32_t can = 0;
  if (compiled_) pcre2_pattern_info(static_cast<const pcre2_code*>(compiled_.get()), PCRE2_INFO_MATCHEMPTY, &can);
  return can != 0;
}

std::vector<std::string> Regex::captures(std::string_view text) const {
  if (!compiled_) return {};
  Matcher matcher(compiled_.get());
  if (!matcher.search(text, 0)) return {};
  std::vector<std::string> groups;
  for (size_t i = 0; i < matcher.group_count(); ++i) groups.emplace_back(matcher.group(i));
  return groups;
}

std::vector<std::string_view> Regex::find_all(std::string_view text) const {
  if (!compiled_) return {};
  std::vector<std::string_view> found;
  Matcher matcher(compiled_.get());
  for (size_t start = 0; matcher.search(text, start) && !matcher.group(0).empty();) {
    found.push_back(matcher.group(0));
    start = static_cast<size_t>(found.back().end() - text.begin());
  }
  return found;
}

bool any_matches(const std::vector<Regex>& regexes, std::string_view text) {
  return std::ranges::any_of(regexes, [text](const Regex& regex) { return regex.matches(text); });
}

}  // namespace trainer
