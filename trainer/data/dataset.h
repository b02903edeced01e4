#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "trainer/data/batch_source.h"
#include "trainer/data/instance.h"
#include "trainer/text/vocabulary.h"

namespace trainer {

/// Rows of varying length, concatenated.
struct Ragged {
  std::vector<int32_t> values;
  std::vector<size_t> offsets = {0};  ///< Row `i` is `values[offsets[i]]` up to `values[offsets[i + 1]]`.

  [[nodiscard]] std::span<const int32_t> row(size_t index) const {
    return std::span(values).subspan(offsets[index], offsets[index + 1] - offsets[index]);
  }
};

/// The instances of one file, stored as a column for each feature with four bytes per value. Words get provisional ids
/// as they are added, and `index` replaces those, so the file is read and tokenized only once.
class TRAINER_API Dataset : public BatchSource {
 public:
  /// One feature of all rows.
  struct Column : Ragged {
    enum class Content { ids, reals, verbatim };

    Content content = Content::ids;
    std::optional<Ragged> parts;
    int64_t id_count = 0;  ///< After `index`, all ids are below this.
    std::string name_space;
    StringTable strings;  ///< What the values stand for: always if they are verbatim, and otherwise until `index`.
    std::shared_ptr<const std::vector<std::string>> pretrained_words;
  };

  explicit Dataset(std::string file) : file_(std::move(file)) {}

  void add(const Instance& instance, int line);

  /// Stores the original text of the row that was added last.
  void add_text(std::string text) { texts_.push_back(std::move(text)); }

  /// Records that labels may come from JSON numbers, which have more than one spelling.
  void mark_as_json() { is_json_ = true; }
  /// Respells each integer label from JSON that `vocabulary` has only as a double, such as `1e+05`.
  void match_number_labels(const Vocabulary& vocabulary);

  void count_words(VocabularyCounter& counter) const;
  /// Copies the pretrained namespaces that `vocabulary` does not have yet into it.
  void add_pretrained_words(Vocabulary& vocabulary) const;
  /// Gives words their final ids. A label that is not in the vocabulary is `invalid-data`, with its line.
  void index(const Vocabulary& vocabulary);

  [[nodiscard]] size_t size() const override { return lines_.size(); }
  [[nodiscard]] Batch batch(Rows rows, c10::Device device) const override;
  [[nodiscard]] const std::string& file() const { return file_; }
  [[nodiscard]] int line(size_t row) const { return lines_[row]; }
  [[nodiscard]] const std::map<std::string, Column>& columns() const { return columns_; }

  /// A row's text as the reader gave it, or else its tokens. `vocabulary` is the one that indexed it.
  [[nodiscard]] std::string text(size_t row, const Vocabulary& vocabulary) const;

  /// The text fields, and the features that belong to none.
  [[nodiscard]] std::vector<std::string> fields() const override;
  [[nodiscard]] std::vector<int32_t> lengths(const std::string& field) const override;
  /// The text field with the most tokens, or else the first field.
  [[nodiscard]] std::string longest_field() const override;
  /// The number of tokens in a row's longest text.
  [[nodiscard]] int32_t longest_text(size_t row) const;

  /// "lines 3, 17-20 of `train.csv`"
  [[nodiscard]] std::string origin(const Rows& rows) const override;
  /// A hash of each column's content. Checkpoints store them, so they must not depend on the layout in memory.
  [[nodiscard]] std::map<std::string, uint64_t> checksums() const override;

 private:
  void renumber(Column& column, const Vocabulary& vocabulary) const;

  std::string file_;
  bool is_json_ = false;
  std::vector<int> lines_;
  std::vector<std::string> texts_;
  std::map<std::string, Column> columns_;
  std::map<std::string, std::vector<int32_t>> text_lengths_;
};

}  // namespace trainer
