#include "edits.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <tuple>
#include <utility>

namespace trainer::rewrite {
namespace {

/// Replaces the sentence's words in `columns` with the context's words in `rows`. `columns` is empty for an insertion.
struct Edit {
  int32_t label = kNothing;
  Range rows;
  Range columns;
};

/// Flood-fills the connected region of a cell with `kNothing`, and returns its bounding box.
Edit take_region(Grid& grid, size_t first_row, size_t first_column) {
  // A step back from 0 wraps around, and so leaves the grid too.
  constexpr auto kBack = static_cast<size_t>(-1);
  constexpr std::array<std::pair<size_t, size_t>, 6> kSteps = {
      {{0, kBack}, {0, 1}, {kBack, 0}, {1, 0}, {kBack, kBack}, {1, 1}}};
  Edit box{grid.at(first_row, first_column), {first_row, first_row}, {first_column, first_column}};
  std::vector<std::pair<size_t, size_t>> open = {{first_row, first_column}};
  while (!open.empty()) {
    const auto [row, column] = open.back();
    open.pop_back();
    if (row >= grid.rows || column >= grid.columns || grid.at(row, column) != box.label) continue;
    grid.at(row, column) = kNothing;
    box.rows.end = std::max(box.rows.end, row + 1);
    box.columns = {std::min(box.columns.begin, column), std::max(box.columns.end, column + 1)};
    for (const auto& [down, right] : kSteps) open.emplace_back(row + down, column + right);
  }
  return box;
}

/// With `both`, an insertion may be marked on either side of its gap. This is true for the second mark.
bool repeats(const Edit& edit, const Edit& earlier) {
  return earlier.label == kInsert && edit.label > kInsert && edit.columns.begin == earlier.columns.begin &&
         edit.rows.begin < earlier.rows.end && earlier.rows.begin < edit.rows.end;
}

/// The grid's edits, ordered by class and then by first cell.
std::vector<Edit> edits_in(Grid grid, SuperMode mode) {
  std::vector<Edit> edits;
  for (int32_t label = kReplace; label < class_count(mode); ++label) {
    for (size_t cell = 0; cell < grid.cells.size(); ++cell) {
      if (grid.cells[cell] != label) continue;
      Edit edit = take_region(grid, cell / grid.columns, cell % grid.columns);
      if (label != kReplace) {
        const size_t gap = edit.columns.begin + (label == insert_after_class(mode) ? 1 : 0);
        edit.columns = {gap, gap};
      }
      if (std::ranges::none_of(edits, std::bind_front(repeats, edit))) edits.push_back(edit);
    }
  }
  return edits;
}

void sort_edits(std::vector<Edit>& edits, EditOrder order) {
  if (order == EditOrder::published) {
    std::ranges::stable_sort(edits, std::greater(), [](const Edit& edit) { return edit.rows.end; });
    return;
  }
  std::ranges::stable_sort(edits, std::greater(), [](const Edit& edit) {
    return std::tuple(edit.columns.begin, edit.label == kReplace, edit.rows.end);
  });
}

}  // namespace

Sentence apply_edits(Grid grid, Phrase context, Phrase current, SuperMode mode, EditOrder order) {
  std::vector<Edit> edits = edits_in(std::move(grid), mode);
  sort_edits(edits, order);
  Sentence sentence(current.begin(), current.end());
  size_t untouched = sentence.size();  // The words before this index are still those of `current`.
  for (const Edit& edit : edits) {
    Sentence copied;
    std::ranges::remove_copy(edit.rows.of(context), std::back_inserter(copied), kSeparator);
    if (copied.empty()) continue;
    // Several pieces may replace the same words, and must not replace each other.
    const size_t limit = order == EditOrder::by_column ? untouched : sentence.size();
    const auto place = [&](size_t column) {
      return sentence.begin() + static_cast<std::ptrdiff_t>(std::min(column, limit));
    };
    sentence.insert(sentence.erase(place(edit.columns.begin), place(edit.columns.end)), copied.begin(), copied.end());
    untouched = std::min(untouched, edit.columns.begin);
  }
  return sentence;
}

}  // namespace trainer::rewrite
