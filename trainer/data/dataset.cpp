#include "trainer/data/dataset.h"

#include <algorithm>
#include <format>

#include "registry/wording.h"

namespace trainer {
namespace {

void append_feature(Dataset::Column& column, const Words& words) {
  column.name_space = words.name_space;
  for (const std::string& word : words.values) column.values.push_back(column.unindexed_words.add(word));
}

void append_feature(Dataset::Column& column, const Numbers& numbers) {
  column.name_space = numbers.name_space;
  column.pretrained_words = numbers.words;
  column.values.insert(column.values.end(), numbers.values.begin(), numbers.values.end());
}

}  // namespace

void Dataset::add(const Instance& instance, int line) {
  const auto name = [](const auto& entry) -> const std::string& { return entry.first; };
  if (size() > 0 && !std::ranges::equal(instance.features, columns_, {}, name, name)) {
    throw Error(Diagnostic(Code::invalid_data, "this row has other fields than the rows before it").in(file_, line));
  }
  for (const auto& [key, feature] : instance.features) {
    Column& column = columns_[key];
    std::visit([&](const auto& values) { append_feature(column, values); }, feature);
    column.offsets.push_back(column.values.size());
  }
  lines_.push_back(line);
}

void Dataset::count_words(VocabularyCounter& counter, Vocabulary& vocabulary) const {
  for (const auto& [key, column] : columns_) {
    if (column.pretrained_words) vocabulary.add_pretrained(column.name_space, *column.pretrained_words);
    const std::vector<std::string>& words = column.unindexed_words.strings();
    if (words.empty()) continue;
    if (std::ranges::any_of(columns_, [&](const auto& other) {
          return other.second.pretrained_words && other.second.name_space == column.name_space;
        })) {
      throw Error(
          Diagnostic(Code::input_mismatch,
                     std::format("`{}` shares the namespace `{}` with a pretrained vocabulary", key, column.name_space))
              .with_help("give each indexer a `namespace` of its own"));
    }
    std::vector<int64_t> times(words.size());
    for (const int32_t id : column.values) ++times[static_cast<size_t>(id)];
    for (size_t id = 0; id < words.size(); ++id) counter.count(column.name_space, words[id], times[id]);
  }
}

void Dataset::index(const Vocabulary& vocabulary) {
  for (auto& [key, column] : columns_) {
    if (column.pretrained_words) {
      column.id_count = std::ssize(*column.pretrained_words);
    } else if (!column.name_space.empty()) {
      renumber(column, vocabulary);
    } else if (!column.values.empty()) {
      column.id_count = int64_t{std::ranges::max(column.values)} + 1;
    }
  }
}

void Dataset::renumber(Column& column, const Vocabulary& vocabulary) const {
  std::vector<int32_t> ids;
  for (const std::string& word : column.unindexed_words.strings()) {
    if (const auto id = vocabulary.id_of(column.name_space, word)) {
      ids.push_back(*id);
      continue;
    }
    const auto first = static_cast<size_t>(std::ranges::find(column.values, std::ssize(ids)) - column.values.begin());
    const auto row = static_cast<size_t>(std::ranges::upper_bound(column.offsets, first) - column.offsets.begin() - 1);
    throw Error(
        Diagnostic(Code::invalid_data, std::format("`{}` is not among the model's `{}`", word, column.name_space))
            .in(file_, line(row))
            .with_help(suggest(word, vocabulary.words(column.name_space), "known values")));
  }
  for (int32_t& value : column.values) value = ids[static_cast<size_t>(value)];
  column.unindexed_words = {};
  column.id_count = vocabulary.size(column.name_space);
}

}  // namespace trainer
