#include "trainer/text/vocabulary.h"

#include <algorithm>
#include <numeric>

#include "registry/wording.h"

namespace trainer {
namespace {

constexpr const char* kPadding = "@@PADDING@@";
constexpr const char* kUnknown = "@@UNKNOWN@@";
constexpr const char* kNewline = "@@NEWLINE@@";
constexpr const char* kPatternsFile = "non_padded_namespaces.txt";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::vector<std::string> lines_of(const Blob& file) {
  std::vector<std::string> lines = split(file.view(), '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

}  // namespace

int32_t StringTable::add(const std::string& text) {
  const auto [entry, added] = ids_.try_emplace(text, static_cast<int32_t>(strings_.size()));
  if (added) strings_.push_back(text);
  return entry->second;
}

void StringTable::append(const std::string& text) {
  ids_.try_emplace(text, static_cast<int32_t>(strings_.size()));
  strings_.push_back(text);
}

std::optional<int32_t> StringTable::find(const std::string& text) const {
  const auto entry = ids_.find(text);
  return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
}

void Vocabulary::add(const std::string& name_space, const std::string& word) {
  const auto [table, added] = tables_.try_emplace(name_space);
  if (added && is_padded(name_space)) {
    table->second.add(kPadding);
    table->second.add(kUnknown);
  }
  table->second.add(word);
}

void Vocabulary::add_pretrained(const std::string& name_space, const std::vector<std::string>& words) {
  if (tables_.contains(name_space)) return;
  if (is_padded(name_space)) unpadded_.push_back(name_space);
  StringTable& table = tables_[name_space];
  for (const std::string& word : words) table.append(word);
}

bool Vocabulary::is_padded(const std::string& name_space) const {
  return std::ranges::none_of(unpadded_, [&](const std::string& pattern) {
    return pattern.starts_with('*') ? name_space.ends_with(pattern.substr(1)) : name_space == pattern;
  });
}

std::optional<int32_t> Vocabulary::id_of(const std::string& name_space, const std::string& word) const {
  const auto table = tables_.find(name_space);
  if (table == tables_.end()) return std::nullopt;
  const std::optional<int32_t> id = table->second.find(word);
  return id || !is_padded(name_space) ? id : table->second.find(kUnknown);
}

const std::vector<std::string>& Vocabulary::words(const std::string& name_space) const {
  static const std::vector<std::string> none;
  const auto table = tables_.find(name_space);
  return table == tables_.end() ? none : table->second.strings();
}

std::vector<std::string> Vocabulary::namespaces() const {
  std::vector<std::string> names;
  for (const auto& [name, table] : tables_) names.push_back(name);
  return names;
}

Files Vocabulary::to_files() const {
  Files files{{kPatternsFile, Blob(join(unpadded_, "\n") + "\n")}};
  for (const auto& [name, table] : tables_) {
    std::string text;
    for (size_t id = is_padded(name) ? 1 : 0; id < table.strings().size(); ++id) {
      text += replaced(table.strings()[id], "\n", kNewline) + "\n";
    }
    files[name + ".txt"] = Blob(std::move(text));
  }
  return files;
}

Vocabulary Vocabulary::from_files(const Files& files) {
  Vocabulary vocabulary;
  if (files.contains(kPatternsFile)) vocabulary.unpadded_ = lines_of(files.at(kPatternsFile));
  for (const auto& [name, content] : files) {
    if (name == kPatternsFile || !name.ends_with(".txt")) continue;
    const std::string name_space = Path(name).replace_extension();
    StringTable& table = vocabulary.tables_[name_space];
    if (vocabulary.is_padded(name_space)) table.append(kPadding);
    for (const std::string& line : lines_of(content)) table.append(replaced(line, kNewline, "\n"));
  }
  return vocabulary;
}

void VocabularyCounter::count(const std::string& name_space, const std::string& word, int64_t times) {
  Counts& counts = counts_[name_space];
  const auto id = static_cast<size_t>(counts.words.add(word));
  counts.times.resize(counts.words.strings().size());
  counts.times[id] += times;
}

void VocabularyCounter::add_to(Vocabulary& vocabulary) const {
  for (const auto& [name, counts] : counts_) {
    std::vector<size_t> order(counts.times.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t id) { return counts.times[id]; });
    for (const size_t id : order) vocabulary.add(name, counts.words.strings()[id]);
  }
}

}  // namespace trainer
