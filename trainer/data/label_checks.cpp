#include "trainer/data/label_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/text/unicode.h"

namespace trainer {
namespace {

struct LabelOccurrences {
  int64_t count = 0;
  std::string file;  ///< Of the first occurrence.
  int line = 0;
};

/// By namespace and label.
using LabelCounts = std::map<std::pair<std::string, std::string>, LabelOccurrences>;

void count_column(const Dataset& dataset, const Dataset::Column& column, LabelCounts& counts) {
  for (size_t row = 0; row < dataset.size(); ++row) {
    for (const int32_t id : column.row(row)) {
      LabelOccurrences& seen = counts[{column.name_space, column.strings.strings()[static_cast<size_t>(id)]}];
      if (seen.count++ == 0) seen = {1, dataset.file(), dataset.line(row)};
    }
  }
}

void count_labels(const Dataset& dataset, LabelCounts& counts) {
  for (const auto& [key, column] : dataset.columns()) {
    const bool is_target = column.name_space.ends_with("labels") || key == "tags";
    if (is_target && !column.name_space.empty() && !column.pretrained_words) count_column(dataset, column, counts);
  }
}

std::string normalized_label(const std::string& label) {
  static const Regex integer(R"(^\+?0*(\d+)[.,]0+$)");
  if (const auto number = integer.captures(label); !number.empty()) return number[1];
  std::string folded = unicode::fold(label);
  if (folded.size() > 1 && folded.ends_with('.')) folded.pop_back();
  return folded;
}

}  // namespace

std::vector<Diagnostic> find_similar_labels(const std::vector<const Dataset*>& datasets) {
  constexpr size_t kMostWarnings = 5;
  LabelCounts counts;
  for (const Dataset* dataset : datasets) count_labels(*dataset, counts);
  std::vector<std::pair<LabelCounts::key_type, LabelOccurrences>> by_frequency(counts.begin(), counts.end());
  std::ranges::stable_sort(by_frequency, std::greater(), [](const auto& entry) { return entry.second.count; });

  std::map<LabelCounts::key_type, std::string> usual_spellings;
  std::vector<Diagnostic> warnings;
  for (const auto& [key, seen] : by_frequency) {
    const auto& [name_space, label] = key;
    const auto [usual, is_new] = usual_spellings.try_emplace({name_space, normalized_label(label)}, label);
    if (is_new || warnings.size() == kMostWarnings) continue;
    warnings.push_back(
        Diagnostic(Code::similar_labels, fmt::format("`{}` and `{}` are two classes", label, usual->second),
                   Severity::warning)
            .in(seen.file, seen.line)
            .with_note(fmt::format("the first is used {}, and differs only in case, Unicode form, a full stop or zeros",
                                   counted(seen.count, "time")))
            .with_help("if they mean the same, spell them the same"));
  }
  return warnings;
}

std::vector<Diagnostic> find_unseen_labels(const Dataset& training, const Dataset& held_out) {
  LabelCounts known;
  LabelCounts unseen;
  count_labels(training, known);
  count_labels(held_out, unseen);
  std::erase_if(unseen, [&](const auto& entry) { return known.contains(entry.first); });
  if (unseen.empty()) return {};
  std::vector<std::string> labels;
  for (const auto& [key, seen] : unseen) labels.push_back(key.second);
  return {Diagnostic(Code::unseen_label,
                     fmt::format("the training data has no {} {}", labels.size() == 1 ? "label" : "labels",
                                 quote_all(labels, 5)),
                     Severity::warning)
              .in(held_out.file(), unseen.begin()->second.line)
              .with_note("the model cannot learn a label that it never sees")};
}

}  // namespace trainer
