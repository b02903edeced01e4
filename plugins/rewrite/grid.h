#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The types and constants that the reader and the model share.
namespace trainer::rewrite {

using Sentence = std::vector<std::string>;
using Phrase = std::span<const std::string>;

/// Follows each turn of the context. Text is in lower case, so no word looks like this.
inline constexpr std::string_view kSeparator = "[SEP]";
/// Follows the current turn, so that there is a column to append at.
inline constexpr std::string_view kEnd = "[END]";

/// The half-open range of indices [begin, end).
struct Range {
  size_t begin = 0;
  size_t end = 0;

  [[nodiscard]] size_t size() const { return end - begin; }
  [[nodiscard]] Phrase of(Phrase words) const { return words.subspan(begin, size()); }
};

/// On which side of a column's token an insertion is marked.
enum class SuperMode { before, after, both };

[[nodiscard]] inline std::vector<std::string> super_mode_names() { return {"before", "after", "both"}; }

[[nodiscard]] inline SuperMode super_mode_named(std::string_view name) {
  if (name == "both") return SuperMode::both;
  return name == "after" ? SuperMode::after : SuperMode::before;
}

// The classes of a cell.
inline constexpr int32_t kNothing = 0;
inline constexpr int32_t kReplace = 1;
inline constexpr int32_t kInsert = 2;

[[nodiscard]] constexpr int32_t class_count(SuperMode mode) { return mode == SuperMode::both ? 4 : 3; }
/// The class that inserts to the right of its column. With `before`, no cell has it.
[[nodiscard]] constexpr int32_t insert_after_class(SuperMode mode) { return mode == SuperMode::after ? kInsert : 3; }

/// A class for each pair of a context token (the row) and a token of the current turn or `kEnd` (the column).
struct Grid {
  size_t rows;
  size_t columns;
  std::vector<int32_t> cells;  ///< Row by row.

  Grid(Phrase context, Phrase current)
      : rows(context.size()), columns(current.size() + 1), cells(rows * columns, kNothing) {}

  [[nodiscard]] int32_t& at(size_t row, size_t column) { return cells.at((row * columns) + column); }
};

}  // namespace trainer::rewrite
