#include "trainer/data/batch_source.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"

namespace trainer {

std::string BatchSource::origin(const Rows& rows) const {
  std::vector<int64_t> numbers;
  for (const size_t row : rows) numbers.push_back(static_cast<int64_t>(row) + 1);
  return (rows.size() == 1 ? "row " : "rows ") + ranges_text(std::move(numbers));
}

std::string BatchSource::ranges_text(std::vector<int64_t> numbers) {
  constexpr size_t kMostRanges = 32;
  std::ranges::sort(numbers);
  std::vector<std::string> ranges;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    ranges.push_back(first == last ? std::to_string(numbers[first])
                                   : fmt::format("{}-{}", numbers[first], numbers[last]));
  }
  if (ranges.size() > kMostRanges) {
    ranges.resize(kMostRanges);
    ranges.emplace_back("...");
  }
  return join(ranges, ", ");
}

}  // namespace trainer
