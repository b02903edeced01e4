#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "trainer/base/api.h"
#include "trainer/io/files.h"

namespace trainer {

/// Distinct strings, numbered in the order in which they were first added.
class StringTable {
 public:
  int32_t add(const std::string& text);
  /// Assigns the next id even if the string already has one, since a pretrained vocabulary may have duplicates and
  /// gaps.
  void append(const std::string& text);
  [[nodiscard]] std::optional<int32_t> find(const std::string& text) const;
  [[nodiscard]] const std::vector<std::string>& strings() const { return strings_; }

 private:
  std::vector<std::string> strings_;
  std::unordered_map<std::string, int32_t> ids_;
};

/// Ids for words and labels, in AllenNLP's namespaces. Those that end in "tags" or "labels" hold only their own
/// entries; the others begin with padding (0) and the unknown word (1).
class TRAINER_API Vocabulary {
 public:
  static constexpr const char* kPatternsFile = "non_padded_namespaces.txt";

  struct Marks {
    std::string padding = "@@PADDING@@";
    std::string unknown = "@@UNKNOWN@@";

    bool operator==(const Marks&) const = default;
  };

  Vocabulary() = default;
  /// `unpadded` lists the namespaces without padding. `*` followed by a suffix matches all names that end in it.
  explicit Vocabulary(Marks marks, std::vector<std::string> unpadded = {"*labels", "*tags"})
      : marks_(std::move(marks)), unpadded_(std::move(unpadded)) {}

  void add_namespace(const std::string& name_space);
  void add(const std::string& name_space, const std::string& word);
  /// Appends the words of `other` that are not in this vocabulary.
  void extend(const Vocabulary& other);
  /// Adds patterns of namespaces without padding. Throws `input-mismatch` if one matches an existing padded namespace.
  void add_unpadded(const std::vector<std::string>& patterns);
  /// Gives a new namespace a pretrained tokenizer's numbering, without padding.
  void add_pretrained(const std::string& name_space, const std::vector<std::string>& words);

  /// The word's id, or else the unknown word's; nothing if the namespace has neither.
  [[nodiscard]] std::optional<int32_t> id_of(const std::string& name_space, const std::string& word) const;
  /// By id. Empty for a namespace that does not exist.
  [[nodiscard]] const std::vector<std::string>& words(const std::string& name_space) const;
  [[nodiscard]] int64_t size(const std::string& name_space) const { return std::ssize(words(name_space)); }
  [[nodiscard]] std::vector<std::string> namespaces() const;

  [[nodiscard]] const Marks& marks() const { return marks_; }

  /// The files of AllenNLP's `vocabulary/` folder.
  [[nodiscard]] Files to_files() const;
  [[nodiscard]] static Vocabulary from_files(const Files& files, const Marks& marks);

 private:
  [[nodiscard]] bool is_padded(const std::string& name_space) const;

  Marks marks_;
  std::vector<std::string> unpadded_ = {"*labels", "*tags"};
  std::map<std::string, StringTable> tables_;
};

/// Counts words, to number them by descending count, and ties by first appearance.
class TRAINER_API VocabularyCounter {
 public:
  void count(const std::string& name_space, const std::string& word, int64_t times);
  [[nodiscard]] std::vector<std::string> namespaces() const;
  /// Each word with its count.
  [[nodiscard]] std::vector<std::pair<std::string, int64_t>> by_frequency(const std::string& name_space) const;

 private:
  struct Counts {
    StringTable words;
    std::vector<int64_t> times;
  };

  std::map<std::string, Counts> counts_;
};

}  // namespace trainer
