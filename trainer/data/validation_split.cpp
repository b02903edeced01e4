#include "trainer/data/validation_split.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "trainer/base/stable_hash.h"
#include "trainer/base/wording.h"
#include "trainer/data/batch.h"
#include "trainer/data/random.h"
#include "trainer/io/hash.h"

namespace trainer {
namespace {

constexpr double kLargestSplit = 0.5;

/// Some rows of a parent source. Messages name them as the parent does.
class Subset final : public BatchSource {
 public:
  Subset(std::shared_ptr<const BatchSource> parent, Rows rows) : parent_(std::move(parent)), rows_(std::move(rows)) {}

  [[nodiscard]] size_t size() const override { return rows_.size(); }
  [[nodiscard]] Batch batch(Rows rows, c10::Device device) const override {
    return parent_->batch(parent_rows(std::move(rows)), device);
  }
  [[nodiscard]] std::vector<std::string> fields() const override { return parent_->fields(); }
  [[nodiscard]] std::string longest_field() const override { return parent_->longest_field(); }
  [[nodiscard]] std::string origin(const Rows& rows) const override { return parent_->origin(parent_rows(rows)); }

  [[nodiscard]] std::vector<int32_t> lengths(const std::string& field) const override {
    const std::vector<int32_t> all = parent_->lengths(field);
    std::vector<int32_t> own;
    for (const size_t row : rows_) own.push_back(all[row]);
    return own;
  }

  [[nodiscard]] std::map<std::string, uint64_t> checksums() const override {
    std::map<std::string, uint64_t> hashes = parent_->checksums();
    hashes["validation_split"] = stable_hash(bytes_of(rows_));
    return hashes;
  }

 private:
  [[nodiscard]] Rows parent_rows(Rows rows) const {
    for (size_t& row : rows) row = rows_.at(row);
    return rows;
  }

  std::shared_ptr<const BatchSource> parent_;
  Rows rows_;
};

struct Strata {
  std::vector<double> keys;                  ///< By row: its score, or the id of its rarest label.
  std::map<size_t, int32_t> singles;         ///< The rows that have a label which no other row has, with that label.
  const Dataset::Column* classes = nullptr;  ///< Null for scores and for tags.
};

void stratify_by_labels(const Dataset::Column& column, Strata& strata) {
  std::map<int32_t, int64_t> rows_with;
  for (size_t row = 0; row < strata.keys.size(); ++row) {
    for (const int32_t id : std::set(column.row(row).begin(), column.row(row).end())) ++rows_with[id];
  }
  const auto rarity = [&](int32_t id) { return std::pair(rows_with[id], id); };
  for (size_t row = 0; row < strata.keys.size(); ++row) {
    const int32_t rarest = column.row(row).empty() ? -1 : std::ranges::min(column.row(row), {}, rarity);
    strata.keys[row] = rarest;
    if (rows_with[rarest] == 1) strata.singles[row] = rarest;
  }
}

Strata strata_of(const BatchSource& source) {
  Strata strata{.keys = std::vector<double>(source.size()), .singles = {}};
  const auto* dataset = dynamic_cast<const Dataset*>(&source);
  for (const std::string field : {"label", "labels", "score", "tags"}) {
    if (dataset == nullptr || !dataset->columns().contains(field)) continue;
    const Dataset::Column& column = dataset->columns().at(field);
    if (column.content == Dataset::Column::Content::ids) {
      stratify_by_labels(column, strata);
      if (field != "tags") strata.classes = &column;
    } else if (column.content == Dataset::Column::Content::reals && column.values.size() == source.size()) {
      std::ranges::transform(column.values, strata.keys.begin(),
                             [](int32_t bits) { return std::bit_cast<float>(bits); });
    }
    break;
  }
  return strata;
}

void report_rare_classes(const Dataset& dataset, const Strata& strata, const Vocabulary& vocabulary,
                         const ValidationSplit& split, Reporter& reporter) {
  const std::vector<std::string>& labels = vocabulary.words(strata.classes->name_space);
  std::vector<std::string> names;
  for (const auto& [row, id] : strata.singles) {
    names.push_back(id < std::ssize(labels) ? labels[static_cast<size_t>(id)] : std::to_string(id));
  }
  Diagnostic diagnostic(Code::rare_class, fmt::format("the {} {} {} only one row, which is too few to split",
                                                      names.size() == 1 ? "class" : "classes", quote_all(names, 8),
                                                      names.size() == 1 ? "has" : "each have"));
  diagnostic.in(dataset.file(), dataset.line(strata.singles.begin()->first));
  if (!split.keep_rare_classes) {
    throw Error(diagnostic.with_help(fmt::format(
        "correct the label, add rows, or write `validation_split: {{fraction: {}, keep_rare_classes: true}}`",
        split.fraction)));
  }
  diagnostic.severity = Severity::note;
  reporter.diagnose(diagnostic.with_note("such a row is used for training, and its class gets no validation row"));
}

}  // namespace

void ValidationSplit::describe(Fields& field) {
  field("fraction", fraction, "The fraction of the rows that is held out.").required().above(0).at_most(kLargestSplit);
  field("keep_rare_classes", keep_rare_classes, "Trains on a class that has one row, which is otherwise an error.");
}

void ValidationSplit::read(const Node& node, std::optional<ValidationSplit>& split) {
  if (node.value.is_null() || !node.expect(node.value.is_number() || node.value.is_object(), "a number or an object")) {
    return;
  }
  if (node.value.is_object()) {
    Codec<ValidationSplit>::read(node, split.emplace());
    return;
  }
  split = {node.place, node.value.get<double>()};
  if (split->fraction > 0 && split->fraction <= kLargestSplit) return;
  node.place.report(node.place.diagnose(
      Code::out_of_range,
      fmt::format("`validation_split` must be above 0 and at most {}, but is {}", kLargestSplit, split->fraction)));
}

Json ValidationSplit::schema() {
  return schema::nullable(schema::either(schema::plain("number"), Codec<ValidationSplit>::schema()));
}

SplitData split_off_validation(const std::shared_ptr<const BatchSource>& source, const Vocabulary& vocabulary,
                               const ValidationSplit& split, int64_t seed, Reporter& reporter) {
  const Strata strata = strata_of(*source);
  if (strata.classes != nullptr && !strata.singles.empty()) {
    report_rare_classes(dynamic_cast<const Dataset&>(*source), strata, vocabulary, split, reporter);
  }
  Rows order = all_rows(*source);
  Random{seed}.shuffle(order);
  std::ranges::stable_sort(order, {}, [&](size_t row) { return strata.keys[row]; });

  // Systematic sampling of that order gives each stratum its share to within one row. No two held-out rows are
  // adjacent, so each stratum of two or more rows keeps a training row.
  Rows train;
  Rows validation;
  for (double seen = 0; const size_t row : order) {
    const bool is_held_out =
        !strata.singles.contains(row) && std::llround(++seen * split.fraction) > std::ssize(validation);
    (is_held_out ? validation : train).push_back(row);
  }
  if (validation.empty() || train.empty()) {
    throw Error(split.place.diagnose(
        Code::out_of_range, fmt::format("a split of {} leaves no row to {} on, out of {}", split.fraction,
                                        train.empty() ? "train" : "validate", counted(std::ssize(order), "row"))));
  }
  std::ranges::sort(train);
  std::ranges::sort(validation);
  return {std::make_shared<Subset>(source, std::move(train)), std::make_shared<Subset>(source, std::move(validation))};
}

}  // namespace trainer
