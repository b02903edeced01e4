#include "trainer/text/vocabulary.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/diagnostic.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

constexpr const char* kNewline = "@@NEWLINE@@";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::vector<std::string> lines_of(const Blob& file) {
  std::vector<std::string> lines = split(file.view(), '\n');
  if (lines.back().empty()) lines.pop_back();
  // Strip CRs only if every line has one (a file saved on Windows), since a word may itself end in a CR.
  if (std::ranges::all_of(lines, [](const std::string& line) { return line.ends_with('\r'); })) {
    for (std::string& line : lines) line.pop_back();
  }
  return lines;
}

/// A namespace becomes the name of a file, and may become a line of the patterns' file.
void check_namespace(const std::string& name) {
  constexpr size_t kLongest = 200;
  if (!name.empty() && name.find_first_of(std::string_view("/\n\r\0", 4)) == std::string::npos &&
      name.size() <= kLongest && name + ".txt" != Vocabulary::kPatternsFile) {
    return;
  }
  throw Error(Diagnostic(Code::out_of_range, fmt::format("the namespace `{}` cannot be the name of a file", name))
                  .with_help("choose a short name without `/`, such as `tokens`"));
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

void Vocabulary::add_namespace(const std::string& name_space) {
  if (tables_.contains(name_space)) return;
  check_namespace(name_space);
  StringTable& table = tables_[name_space];
  if (!is_padded(name_space)) return;
  table.add(marks_.padding);
  table.add(marks_.unknown);
}

void Vocabulary::add(const std::string& name_space, const std::string& word) {
  add_namespace(name_space);
  tables_.at(name_space).add(word);
}

void Vocabulary::extend(const Vocabulary& other) {
  for (const auto& [name, table] : other.tables_) {
    if (!other.is_padded(name) && !tables_.contains(name)) {
      add_pretrained(name, table.strings());
      continue;
    }
    for (const std::string& word : table.strings()) {
      if (word != other.marks_.padding && word != other.marks_.unknown) add(name, word);
    }
  }
}

void Vocabulary::add_unpadded(const std::vector<std::string>& patterns) {
  const Vocabulary with_patterns(marks_, patterns);
  for (const auto& [name, table] : tables_) {
    if (!is_padded(name) || with_patterns.is_padded(name)) continue;
    throw Error(Code::input_mismatch,
                fmt::format("the saved namespace `{}` has padding, but `non_padded_namespaces` lists it", name));
  }
  for (const std::string& pattern : patterns) {
    if (std::ranges::count(unpadded_, pattern) == 0) unpadded_.push_back(pattern);
  }
}

void Vocabulary::add_pretrained(const std::string& name_space, const std::vector<std::string>& words) {
  if (tables_.contains(name_space)) return;
  check_namespace(name_space);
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
  return id || !is_padded(name_space) ? id : table->second.find(marks_.unknown);
}

const std::vector<std::string>& Vocabulary::words(const std::string& name_space) const {
  static const std::vector<std::string> none;
  const auto table = tables_.find(name_space);
  return table == tables_.end() ? none : table->second.strings();
}

std::vector<std::string> Vocabulary::namespaces() const { return keys_of(tables_); }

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

Vocabulary Vocabulary::from_files(const Files& files, const Marks& marks) {
  Vocabulary vocabulary(marks);
  if (files.contains(kPatternsFile)) vocabulary.unpadded_ = lines_of(files.at(kPatternsFile));
  for (const auto& [name, content] : files) {
    // A namespace becomes a file's name when the vocabulary is saved, so it must not lead to another folder.
    if (name == kPatternsFile || !name.ends_with(".txt") || name.find('/') != std::string::npos) continue;
    const std::string name_space = Path(name).replace_extension();
    check_namespace(name_space);
    StringTable& table = vocabulary.tables_[name_space];
    if (vocabulary.is_padded(name_space)) table.append(marks.padding);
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

std::vector<std::string> VocabularyCounter::namespaces() const { return keys_of(counts_); }

std::vector<std::pair<std::string, int64_t>> VocabularyCounter::by_frequency(const std::string& name_space) const {
  const Counts& counts = counts_.at(name_space);
  std::vector<std::pair<std::string, int64_t>> words;
  for (const std::string& word : counts.words.strings()) words.emplace_back(word, counts.times[words.size()]);
  std::ranges::stable_sort(words, std::greater(), [](const auto& entry) { return entry.second; });
  return words;
}

}  // namespace trainer
