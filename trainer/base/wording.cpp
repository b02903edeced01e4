#include "trainer/base/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "trainer/base/escaping.h"

namespace trainer {
namespace {

/// Insertions, deletions, substitutions and swaps of neighbours, ignoring case.
size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

/// "learning_rate" gives "lr".
std::string initials(std::string_view name) {
  std::string letters;
  for (const std::string& word : split(name, '_')) letters += word.substr(0, 1);
  return letters;
}

}  // namespace

std::optional<std::string> nearest(std::string_view name, const std::vector<std::string>& candidates) {
  const auto distance = [name](const std::string& candidate) { return edit_distance(name, candidate); };
  std::vector<std::string> ranked = candidates;
  std::ranges::stable_sort(ranked, {}, distance);
  if (!ranked.empty() && distance(ranked.front()) <= std::max<size_t>(1, name.size() / 3)) return ranked.front();
  for (const std::string& candidate : ranked) {
    const bool overlaps = candidate.find(name) != std::string::npos || name.find(candidate) != std::string::npos;
    if (overlaps && std::min(name.size(), candidate.size()) >= 5) return candidate;
    if (candidate.size() > 1 && candidate == initials(name)) return candidate;
  }
  return std::nullopt;
}

std::string suggest(std::string_view name, const std::vector<std::string>& candidates, std::string_view what) {
  if (const auto near = nearest(name, candidates)) return fmt::format("did you mean `{}`?", escaped(*near));
  if (candidates.empty()) return fmt::format("there are no {} here", what);
  return fmt::format("the {} here: {}", what, quote_all(candidates));
}

std::string quote_all(const std::vector<std::string>& names, size_t limit) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(limit, names.size()); ++i) parts.push_back("`" + escaped(names[i]) + "`");
  if (names.size() > limit) parts.push_back(fmt::format("{} more", names.size() - limit));
  if (parts.size() < 2) return join(parts, "");
  const std::string last = parts.back();
  parts.pop_back();
  return join(parts, ", ") + " and " + last;
}

std::string counted(int64_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::string abbreviated(double count) {
  if (count < 1e4) return fmt::format("{:.0f}", count);
  if (count < 999.5e3) return fmt::format("{:.0f} k", count / 1e3);
  return count < 999.95e6 ? fmt::format("{:.1f} M", count / 1e6) : fmt::format("{:.1f} G", count / 1e9);
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return text;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

}  // namespace trainer
