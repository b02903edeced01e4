#include "trainer/data/dataset.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <format>
#include <numeric>

#include "trainer/base/stable_hash.h"
#include "trainer/base/wording.h"
#include "trainer/data/batch.h"

namespace trainer {
namespace {

void append_parts(Dataset::Column& column, const Parts& parts) {
  if (!parts) return;
  Ragged& runs = column.parts ? *column.parts : column.parts.emplace();
  runs.values.insert(runs.values.end(), parts->begin(), parts->end());
  runs.offsets.push_back(runs.values.size());
}

void append_feature(Dataset::Column& column, const Words& words) {
  column.name_space = words.name_space;
  for (const std::string& word : words.values) column.values.push_back(column.strings.add(word));
  append_parts(column, words.parts);
}

void append_feature(Dataset::Column& column, const Numbers& numbers) {
  column.name_space = numbers.name_space;
  column.pretrained_words = numbers.words;
  column.values.insert(column.values.end(), numbers.values.begin(), numbers.values.end());
  append_parts(column, numbers.parts);
}

void append_feature(Dataset::Column& column, const Reals& reals) {
  column.content = Dataset::Column::Content::reals;
  for (const float value : reals.values) column.values.push_back(std::bit_cast<int32_t>(value));
}

void append_feature(Dataset::Column& column, const Verbatim& verbatim) {
  column.content = Dataset::Column::Content::verbatim;
  for (const std::string& text : verbatim.values) column.values.push_back(column.strings.add(text));
}

/// Continues `hash` with the size of `bytes`, and then with their content.
uint64_t hash_with_size(std::span<const std::byte> bytes, uint64_t hash) {
  const auto size = std::bit_cast<std::array<char, 8>>(uint64_t{bytes.size()});
  return stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                     stable_hash({size.data(), size.size()}, hash));
}

uint64_t hash_of_column(const Dataset::Column& column, size_t rows) {
  uint64_t hash = stable_hash("");
  for (size_t row = 0; row < rows; ++row) {
    if (column.parts) hash = hash_with_size(std::as_bytes(column.parts->row(row)), hash);
    if (column.content != Dataset::Column::Content::verbatim) {
      hash = hash_with_size(std::as_bytes(column.row(row)), hash);
      continue;
    }
    for (const int32_t id : column.row(row)) {
      hash = hash_with_size(std::as_bytes(std::span(column.strings.strings()[static_cast<size_t>(id)])), hash);
    }
    hash = stable_hash("\n", hash);
  }
  return hash;
}

/// The spelling of `label` in `vocabulary`. Archives of version 1 may have an integer only as a double, as in `1e+05`.
std::string known_spelling(const std::string& label, const std::string& name_space, const Vocabulary& vocabulary) {
  double number = 0;
  if (label.find_first_not_of("-0123456789") != std::string::npos || vocabulary.id_of(name_space, label) ||
      std::from_chars(label.data(), label.data() + label.size(), number).ptr != label.data() + label.size()) {
    return label;
  }
  const std::string as_double = number == 0 ? "-0" : std::format("{}", number);  // {fmt} would write 1e+05 as 100000.
  return vocabulary.id_of(name_space, as_double) ? as_double : label;
}

}  // namespace

void Dataset::add(const Instance& instance, int line) {
  const auto name = [](const auto& entry) -> const std::string& { return entry.first; };
  const auto fail = [&] {
    throw Error(
        Diagnostic(Code::invalid_data, "this row's fields differ from those of the rows before it").in(file_, line));
  };
  if (size() > 0 && !std::ranges::equal(instance.features, columns_, {}, name, name)) fail();
  for (const auto& [key, feature] : instance.features) {
    Column& column = columns_[key];
    std::visit([&](const auto& values) { append_feature(column, values); }, feature);
    column.offsets.push_back(column.values.size());
    if (column.parts && column.parts->offsets.size() != column.offsets.size()) fail();
  }
  for (const auto& [field, length] : instance.text_lengths) text_lengths_[field].push_back(length);
  lines_.push_back(line);
}

void Dataset::match_number_labels(const Vocabulary& vocabulary) {
  for (auto& [key, column] : columns_) {
    if (!is_json_ || !column.name_space.ends_with("labels")) continue;
    StringTable matched;
    for (const std::string& label : column.strings.strings()) {
      matched.append(known_spelling(label, column.name_space, vocabulary));
    }
    column.strings = std::move(matched);
  }
}

void Dataset::count_words(VocabularyCounter& counter) const {
  for (const auto& [key, column] : columns_) {
    const std::vector<std::string>& words = column.strings.strings();
    if (words.empty() || column.name_space.empty()) continue;
    if (std::ranges::any_of(columns_, [&](const auto& other) {
          return other.second.pretrained_words && other.second.name_space == column.name_space;
        })) {
      throw Error(
          Diagnostic(Code::input_mismatch,
                     fmt::format("`{}` shares the namespace `{}` with a pretrained vocabulary", key, column.name_space))
              .with_help("give each indexer a `namespace` of its own"));
    }
    std::vector<int64_t> times(words.size());
    for (const int32_t id : column.values) ++times[static_cast<size_t>(id)];
    for (size_t id = 0; id < words.size(); ++id) counter.count(column.name_space, words[id], times[id]);
  }
}

void Dataset::add_pretrained_words(Vocabulary& vocabulary) const {
  for (const auto& [key, column] : columns_) {
    if (column.pretrained_words) vocabulary.add_pretrained(column.name_space, *column.pretrained_words);
  }
}

void Dataset::index(const Vocabulary& vocabulary) {
  match_number_labels(vocabulary);
  for (auto& [key, column] : columns_) {
    if (column.pretrained_words) {
      column.id_count = std::ssize(*column.pretrained_words);
    } else if (!column.name_space.empty()) {
      renumber(column, vocabulary);
    } else if (!column.values.empty() && column.content == Column::Content::ids) {
      column.id_count = int64_t{std::ranges::max(column.values)} + 1;
    }
  }
}

void Dataset::renumber(Column& column, const Vocabulary& vocabulary) const {
  std::vector<int32_t> ids;
  for (const std::string& word : column.strings.strings()) {
    if (const auto id = vocabulary.id_of(column.name_space, word)) {
      ids.push_back(*id);
      continue;
    }
    const auto first = static_cast<size_t>(std::ranges::find(column.values, std::ssize(ids)) - column.values.begin());
    const auto row = static_cast<size_t>(std::ranges::upper_bound(column.offsets, first) - column.offsets.begin() - 1);
    throw Error(
        Diagnostic(Code::invalid_data, fmt::format("`{}` is not among the model's `{}`", word, column.name_space))
            .in(file_, line(row))
            .with_help(suggest(word, vocabulary.words(column.name_space), "known values")));
  }
  for (int32_t& value : column.values) value = ids[static_cast<size_t>(value)];
  column.strings = {};
  column.id_count = vocabulary.size(column.name_space);
}

std::string Dataset::text(size_t row, const Vocabulary& vocabulary) const {
  if (row < texts_.size() && !texts_[row].empty()) return texts_[row];
  std::map<std::string, std::string> by_field;
  for (const auto& [key, column] : columns_) {
    if (key.find('/') == std::string::npos || column.name_space.empty() || column.parts) continue;
    const auto& words = column.pretrained_words ? *column.pretrained_words : vocabulary.words(column.name_space);
    std::vector<std::string> tokens;
    for (const int32_t id : column.row(row)) tokens.push_back(words.at(static_cast<size_t>(id)));
    by_field.emplace(key.substr(0, key.find('/')), join(tokens, " "));
  }
  std::vector<std::string> texts;
  for (const auto& [field, text] : by_field) texts.push_back(text);
  return join(texts, "\n");
}

std::vector<std::string> Dataset::fields() const {
  std::vector<std::string> names;
  for (const auto& [key, column] : columns_) names.push_back(key.substr(0, key.find('/')));
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

std::vector<int32_t> Dataset::lengths(const std::string& field) const {
  if (text_lengths_.contains(field)) return text_lengths_.at(field);
  const Column& column = columns_.lower_bound(field)->second;
  std::vector<int32_t> counts;
  for (size_t row = 0; row < size(); ++row) counts.push_back(static_cast<int32_t>(column.row(row).size()));
  return counts;
}

std::string Dataset::longest_field() const {
  if (text_lengths_.empty()) return fields().at(0);
  const auto total = [](const auto& entry) {
    return std::reduce(entry.second.begin(), entry.second.end(), int64_t{0});
  };
  return std::ranges::max_element(text_lengths_, {}, total)->first;
}

int32_t Dataset::longest_text(size_t row) const {
  int32_t longest = 0;
  for (const auto& [field, counts] : text_lengths_) longest = std::max(longest, counts.at(row));
  return longest;
}

Batch Dataset::batch(Rows rows, c10::Device device) const { return {*this, std::move(rows), device}; }

std::string Dataset::origin(const Rows& rows) const {
  std::vector<int64_t> numbers;
  for (const size_t row : rows) numbers.push_back(line(row));
  return fmt::format("{} {} of `{}`", rows.size() == 1 ? "line" : "lines", ranges_text(std::move(numbers)), file_);
}

std::map<std::string, uint64_t> Dataset::checksums() const {
  std::map<std::string, uint64_t> hashes;
  for (const auto& [key, column] : columns_) hashes[key] = hash_of_column(column, size());
  return hashes;
}

}  // namespace trainer
