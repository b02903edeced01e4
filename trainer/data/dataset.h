#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "trainer/data/instance.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// The instances of one file, kept by feature in four bytes a value. Words are numbered as they arrive, and
/// `index` renumbers them, so the file is read and tokenized once.
class Dataset {
 public:
  /// One feature of all rows.
  struct Column {
    std::vector<int32_t> values;
    std::vector<size_t> offsets = {0};  ///< Row `i` is `values[offsets[i]]` up to `values[offsets[i + 1]]`.
    int64_t id_count = 0;               ///< After `index`, all values are below this.
    std::string name_space;
    StringTable unindexed_words;
    std::shared_ptr<const std::vector<std::string>> pretrained_words;

    [[nodiscard]] std::span<const int32_t> row(size_t index) const {
      return std::span(values).subspan(offsets[index], offsets[index + 1] - offsets[index]);
    }
  };

  explicit Dataset(std::string file) : file_(std::move(file)) {}

  void add(const Instance& instance, int line);

  /// Counts the words, and gives `vocabulary` the pretrained ones as they are.
  void count_words(VocabularyCounter& counter, Vocabulary& vocabulary) const;
  /// Gives words their final ids. A label that the vocabulary lacks is `invalid-data`, with its line.
  void index(const Vocabulary& vocabulary);

  [[nodiscard]] size_t size() const { return lines_.size(); }
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] int line(size_t row) const { return lines_[row]; }
  [[nodiscard]] const std::map<std::string, Column>& columns() const { return columns_; }

 private:
  void renumber(Column& column, const Vocabulary& vocabulary) const;

  std::string file_;
  std::vector<int> lines_;
  std::map<std::string, Column> columns_;
};

}  // namespace trainer
