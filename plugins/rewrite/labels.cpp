#include "labels.h"

#include <algorithm>
#include <optional>

namespace trainer::rewrite {
namespace {

/// A run of words that two phrases have in common, by its range in each.
struct Match {
  Range a;
  Range b;
};

/// The longest common run inside `within`. Ties go to the earliest in `b`, and then in `a`.
Match longest_match(Phrase a, Phrase b, const Match& within) {
  Match best;
  std::vector<size_t> previous(within.a.size() + 1);
  std::vector<size_t> lengths(within.a.size() + 1);
  for (size_t j = within.b.begin; j < within.b.end; ++j) {
    for (size_t i = within.a.begin; i < within.a.end; ++i) {
      const size_t length = a[i] == b[j] ? previous[i - within.a.begin] + 1 : 0;
      lengths[i - within.a.begin + 1] = length;
      if (length > best.a.size()) best = {{i + 1 - length, i + 1}, {j + 1 - length, j + 1}};
    }
    previous.swap(lengths);
  }
  return best;
}

/// The matching blocks from left to right: the longest common run, and recursively those on either side of it.
std::vector<Match> align(Phrase a, Phrase b) {
  std::vector<Match> matches;
  std::vector<Match> open = {{{0, a.size()}, {0, b.size()}}};
  while (!open.empty()) {
    const Match part = open.back();
    open.pop_back();
    const Match match = longest_match(a, b, part);
    if (match.a.size() == 0) continue;
    matches.push_back(match);
    open.push_back({{part.a.begin, match.a.begin}, {part.b.begin, match.b.begin}});
    open.push_back({{match.a.end, part.a.end}, {match.b.end, part.b.end}});
  }
  std::ranges::sort(matches, {}, [](const Match& match) { return match.a.begin; });
  return matches;
}

/// Words to search in. An occurrence that starts at a used word does not count.
class Haystack {
 public:
  explicit Haystack(Phrase words) : words_(words), used_(words.size()) {}

  [[nodiscard]] Phrase words() const { return words_; }

  void use(Range range) {
    for (size_t i = range.begin; i < range.end; ++i) used_[i] = true;
  }

  [[nodiscard]] std::optional<Range> last(Phrase pattern) const {
    for (size_t i = words_.size(); i > 0; --i) {
      if (has_at(i - 1, pattern)) return Range{i - 1, i - 1 + pattern.size()};
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Range> first(Phrase pattern, size_t from) const {
    for (size_t i = from; i < words_.size(); ++i) {
      if (has_at(i, pattern)) return Range{i, i + pattern.size()};
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] bool has_at(size_t start, Phrase pattern) const {
    return !used_[start] && start + pattern.size() <= words_.size() &&
           std::ranges::equal(words_.subspan(start, pattern.size()), pattern);
  }

  Phrase words_;
  std::vector<bool> used_;
};

/// The rows to copy `added` from, or none.
std::vector<Range> sources_of(Phrase added, const Haystack& context, bool all_pieces) {
  if (added.empty()) return {};
  if (const auto exact = context.last(added)) return {*exact};
  const std::vector<Match> pieces = align(added, context.words());
  if (pieces.empty()) return {};
  if (pieces.size() == 1 || !all_pieces) {
    const Match longest = *std::ranges::max_element(pieces, {}, [](const Match& piece) { return piece.a.size(); });
    const auto found = context.last(longest.a.of(added));
    return found ? std::vector{*found} : std::vector<Range>();
  }
  std::vector<Range> sources;
  for (const Match& piece : pieces) {
    const auto found = context.first(piece.a.of(added), sources.empty() ? 0 : sources.back().begin);
    if (!found) return {};
    sources.push_back(*found);
  }
  return sources;
}

/// Fills a grid, going through the current turn from left to right.
class Labeller {
 public:
  Labeller(Phrase context, Phrase current, const LabelRules& rules)
      : rules_(rules), context_(context), current_(current), grid_(context, current) {}

  [[nodiscard]] const Grid& grid() const { return grid_; }

  void keep(Range kept) { cursor_ = columns_of(kept).end; }

  /// Marks `added` in the place of `deleted`; either may be empty. False if words are deleted and not replaced.
  [[nodiscard]] bool change(Range deleted, Phrase added) {
    const std::vector<Range> sources = sources_of(added, context_, rules_.copies_all_pieces);
    if (deleted.size() == 0) {
      for (const Range& rows : sources) insert(rows);
      return true;
    }
    const Range columns = columns_of(deleted);
    for (const Range& rows : sources) {
      fill(rows, columns, kReplace);
      context_.use(rows);
    }
    return !sources.empty();
  }

 private:
  [[nodiscard]] Range columns_of(Range words) {
    if (!rules_.searches_columns || words.size() == 0) return words;
    const Range found = current_.last(words.of(current_.words())).value_or(Range());
    current_.use(found);
    return found;
  }

  void insert(Range rows) {
    if (rules_.mode != SuperMode::after) fill(rows, {cursor_, cursor_ + 1}, kInsert);
    if (rules_.mode != SuperMode::before && cursor_ > 0) {
      fill(rows, {cursor_ - 1, cursor_}, insert_after_class(rules_.mode));
    }
  }

  void fill(Range rows, Range columns, int32_t label) {
    for (size_t row = rows.begin; row < rows.end; ++row) {
      for (size_t column = columns.begin; column < columns.end; ++column) grid_.at(row, column) = label;
    }
  }

  LabelRules rules_;
  Haystack context_;
  Haystack current_;
  Grid grid_;
  size_t cursor_ = 0;
};

}  // namespace

Grid label_grid(Phrase context, Phrase current, Phrase target, const LabelRules& rules) {
  std::vector<Match> kept = align(current, target);
  kept.push_back({{current.size(), current.size()}, {target.size(), target.size()}});  // For a change at the end.
  Labeller labeller(context, current, rules);
  for (Match last; const Match& next : kept) {
    const bool matched = labeller.change({last.a.end, next.a.begin}, Range{last.b.end, next.b.begin}.of(target));
    if (!matched && !rules.allows_deletions) return {context, current};
    labeller.keep(next.a);
    last = next;
  }
  return labeller.grid();
}

}  // namespace trainer::rewrite
