#include "trainer/data/batch.h"

#include <algorithm>
#include <format>

#include "registry/wording.h"

namespace trainer {

Batch::Batch(const Dataset& dataset, Rows rows, torch::Device device) : dataset_(&dataset), rows_(std::move(rows)) {
  std::shared_ptr<const Layout> layout;
  for (const auto& [name, column] : dataset.columns()) {
    std::vector<int64_t> values;
    std::vector<int64_t> lengths;
    for (const size_t row : rows_) {
      std::ranges::copy(column.row(row), std::back_inserter(values));
      lengths.push_back(std::ssize(column.row(row)));
    }
    // The features of one text are neighbours, and share their layout.
    if (!layout || layout->lengths != lengths) layout = std::make_shared<const Layout>(std::move(lengths), device);
    features_[name] = {{torch::tensor(values, torch::kInt64).to(device), layout}, column.id_count};
  }
}

const Ids& Batch::at(const std::string& field) const {
  if (!has(field)) fail_to_find(field);
  return features_.at(field);
}

TextFeatures Batch::text(const std::string& field) const {
  TextFeatures text;
  for (const auto& [name, ids] : features_) {
    if (!name.starts_with(field + "/")) continue;
    const size_t last = name.rfind('/');
    text[name.substr(field.size() + 1, last - field.size() - 1)][name.substr(last + 1)] = ids;
  }
  if (text.empty()) fail_to_find(field);
  return text;
}

void Batch::fail_to_find(const std::string& field) const {
  std::vector<std::string> fields;
  for (const auto& [name, ids] : features_) fields.push_back(name.substr(0, name.find('/')));
  fields.erase(std::ranges::unique(fields).begin(), fields.end());
  throw Error(Code::input_mismatch,
              std::format("the model reads the field `{}`, but the reader gives {}", field, quote_all(fields)));
}

std::string Batch::shape() const {
  int64_t longest = 0;
  for (const auto& [name, ids] : features_) longest = std::max(longest, ids.layout->longest);
  return std::format("{} of up to {}", counted(size(), "row"), counted(longest, "token"));
}

std::string Batch::origin() const {
  constexpr size_t kMostRanges = 32;
  std::vector<int> numbers;
  for (const size_t row : rows_) numbers.push_back(dataset_->line(row));
  std::ranges::sort(numbers);
  std::vector<std::string> lines;
  for (size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) ++last;
    lines.push_back(first == last ? std::to_string(numbers[first])
                                  : std::format("{}-{}", numbers[first], numbers[last]));
  }
  if (lines.size() > kMostRanges) {
    lines.resize(kMostRanges);
    lines.emplace_back("...");
  }
  return std::format("{} {} of `{}`", size() == 1 ? "line" : "lines", join(lines, ", "), dataset_->file());
}

}  // namespace trainer
