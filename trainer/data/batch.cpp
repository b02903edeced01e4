#include "trainer/data/batch.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"

namespace trainer {
namespace {

/// The concatenated values of `rows`, and each row's length.
std::pair<std::vector<int64_t>, std::vector<int64_t>> gather_rows(const Ragged& ragged, const Rows& rows) {
  std::vector<int64_t> values;
  std::vector<int64_t> lengths;
  for (const size_t row : rows) {
    std::ranges::copy(ragged.row(row), std::back_inserter(values));
    lengths.push_back(std::ssize(ragged.row(row)));
  }
  return {std::move(values), std::move(lengths)};
}

}  // namespace

Batch::Batch(const Dataset& dataset, Rows rows, torch::Device device)
    : source_(&dataset), dataset_(&dataset), rows_(std::move(rows)) {
  using Content = Dataset::Column::Content;
  std::vector<std::shared_ptr<const Layout>> layouts;  // Features with equal lengths share one layout.
  const auto layout_of = [&](const std::vector<int64_t>& lengths) {
    const auto same = std::ranges::find(layouts, lengths, &Layout::lengths);
    return same != layouts.end() ? *same : layouts.emplace_back(std::make_shared<const Layout>(lengths, device));
  };
  for (const auto& [name, column] : dataset.columns()) {
    if (column.content == Content::verbatim) continue;
    auto [values, lengths] = gather_rows(column, rows_);
    Ids& ids = features_[name];
    if (column.parts) {
      auto [part_lengths, part_counts] = gather_rows(*column.parts, rows_);
      lengths = std::move(part_lengths);
      ids.rows = layout_of(part_counts);
    }
    ids.layout = layout_of(lengths);
    ids.host = index_tensor(values, torch::kCPU);
    if (column.content == Content::reals) ids.host = ids.host.to(torch::kInt32).view(torch::kFloat32);
    ids.values = send_to(device, ids.host);
    ids.id_count = column.id_count;
    ids.words = column.pretrained_words;
  }
}

Batch::Batch(const BatchSource& source, Rows rows, std::map<std::string, Ids> features)
    : source_(&source), rows_(std::move(rows)), features_(std::move(features)) {}

Batch::Batch(const BatchSource& source, Rows rows, std::any content, torch::Device device)
    : source_(&source), rows_(std::move(rows)), content_(std::move(content)), content_device_(device) {}

bool Batch::has(const std::string& field) const {
  return features_.contains(field) || (dataset_ != nullptr && dataset_->columns().contains(field));
}

const Ids& Batch::at(const std::string& field) const {
  if (!features_.contains(field)) fail_to_find(field);
  return features_.at(field);
}

std::vector<std::vector<std::string>> Batch::verbatim(const std::string& field) const {
  if (!has(field) || features_.contains(field)) fail_to_find(field);
  const Dataset::Column& column = dataset_->columns().at(field);
  std::vector<std::vector<std::string>> texts;
  for (const size_t row : rows_) {
    texts.emplace_back();
    for (const int32_t id : column.row(row)) texts.back().push_back(column.strings.strings()[static_cast<size_t>(id)]);
  }
  return texts;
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

torch::Device Batch::device() const {
  const bool has_values = !features_.empty() && features_.begin()->second.values.defined();
  return has_values ? features_.begin()->second.values.device() : content_device_;
}

Batch Batch::row(int64_t index, torch::Device device) const {
  return source_->batch({rows_.at(static_cast<size_t>(index))}, device);
}

std::string Batch::text_of_row(int64_t index, const Vocabulary& vocabulary) const {
  return dataset_ == nullptr ? "" : dataset_->text(rows_.at(static_cast<size_t>(index)), vocabulary);
}

void Batch::fail_to_find(const std::string& field) const {
  throw Error(Code::input_mismatch, fmt::format("the model reads the field `{}`, but the reader gives {}", field,
                                                quote_all(source_->fields())));
}

std::string Batch::shape() const {
  if (dataset_ == nullptr) return counted(size(), "row");
  int64_t longest = 0;
  for (const size_t row : rows_) longest = std::max<int64_t>(longest, dataset_->longest_text(row));
  return fmt::format("{} of up to {}", counted(size(), "row"), counted(longest, "token"));
}

}  // namespace trainer
