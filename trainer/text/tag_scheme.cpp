#include "trainer/text/tag_scheme.h"

#include <algorithm>

namespace trainer {
namespace {

bool has_prefix(std::string_view tag, std::string_view letters) {
  return !tag.empty() && letters.find(tag.front()) != std::string_view::npos;
}

}  // namespace

bool TagScheme::has(std::string_view tag) const {
  if (tag == "O") return name_ != "BMES";
  if (tag.size() > 1 && tag[1] != '-' && tag[1] != '_') return false;
  if (name_ == "BMES") return has_prefix(tag, "BMES");
  return has_prefix(tag, name_ == "BIOUL" ? "BIUL" : "BI");
}

std::string_view TagScheme::type_of(std::string_view tag) { return tag.substr(std::min<size_t>(2, tag.size())); }

bool TagScheme::continues(std::string_view from, std::string_view to) const {
  if (type_of(from) != type_of(to)) return false;
  if (name_ == "BMES") return has_prefix(from, "BM") && has_prefix(to, "ME");
  return has_prefix(from, "BI") && has_prefix(to, name_ == "BIOUL" ? "IL" : "I");
}

bool TagScheme::allows(std::string_view from, std::string_view to) const {
  if (from.empty() && to.empty()) return false;
  if (name_ == "BIO") return !has_prefix(to, "I") || continues(from, to);
  if (name_ == "IOB1") return !has_prefix(to, "B") || (has_prefix(from, "BI") && type_of(from) == type_of(to));
  const bool is_open = has_prefix(from, "BIM");
  return is_open ? continues(from, to) : !has_prefix(to, "ILME");
}

std::vector<TaggedSpan> TagScheme::spans(const std::vector<std::string>& tags) const {
  std::vector<TaggedSpan> found;
  for (size_t i = 0; i < tags.size(); ++i) {
    if (i > 0 && continues(tags[i - 1], tags[i])) {
      found.back().last = i;
    } else if (tags[i] != "O") {
      found.push_back({std::string(type_of(tags[i])), i, i});
    }
  }
  if (name_ != "BIOUL") return found;
  std::erase_if(found, [&](const TaggedSpan& span) {
    return !has_prefix(tags[span.first], "BU") || !has_prefix(tags[span.last], "LU");
  });
  return found;
}

std::vector<std::string> TagScheme::tags(const std::vector<TaggedSpan>& spans, size_t length) const {
  // The letters of a span's first, inner, last and only token.
  std::string_view letters = name_ == "BMES" ? "BMES" : "BILU";
  if (name_ == "BIO" || name_ == "IOB1") letters = "BIIB";
  std::vector<std::string> result(length, "O");
  for (const TaggedSpan& span : spans) {
    const std::string suffix = span.type.empty() ? "" : "-" + span.type;
    for (size_t i = span.first; i <= span.last; ++i) result[i] = letters[i == span.last ? 2 : 1] + suffix;
    const bool touches = span.first > 0 && continues(result[span.first - 1], "I" + suffix);
    if (name_ != "IOB1" || touches) result[span.first] = letters[span.first == span.last ? 3 : 0] + suffix;
  }
  return result;
}

}  // namespace trainer
