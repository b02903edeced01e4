#pragma once

#include <functional>
#include <vector>

#include "trainer/data/reader.h"
#include "trainer/data/readers/csv.h"

namespace trainer {

/// A row for each token. All rows of a file have the same number of cells.
using ConllSentence = std::vector<CsvRow>;

/// Columns count from 0, or from the end if negative.
struct ConllLayout {
  int64_t tokens = 0;
  int64_t tags = -1;
  bool is_certain = false;  ///< The file has a header, or is CoNLL-U.
  /// The column of sentence ids, which may be filled only in a sentence's first row, and then any of document ids.
  std::vector<int64_t> sentence_ids = {};
};

/// A file with a token on each line. The layout and the delimiter (a tab, `;`, `|`, `,` or spaces) are detected from
/// its first 1,000 lines. Comments, a header, and CoNLL-U's ranges and empty nodes are not tokens; a token may begin
/// with `#`.
class ConllFile {
 public:
  explicit ConllFile(TextStream& stream);

  /// A file is CoNLL-U if its first token's row has ten tab-separated cells, and begins with a number.
  [[nodiscard]] const ConllLayout& layout() const { return layout_; }
  [[nodiscard]] bool has_tabs() const { return delimiter_ == '\t'; }
  [[nodiscard]] bool has_spaces() const { return delimiter_ == ' '; }
  /// The token rows among the first 1,000 lines.
  [[nodiscard]] const std::vector<CsvRow>& sample() const { return sample_; }
  /// Whether an empty line, `-DOCSTART-` or CoNLL-U's numbering ends a sentence in the sample.
  [[nodiscard]] bool marks_sentences() const { return marks_sentences_; }

  /// Visits the sentences. With `sentence_ids` those columns separate them, and otherwise empty lines do. A row whose
  /// number of cells differs from the rest is `invalid-data`.
  void for_each_sentence(const std::vector<int64_t>& sentence_ids, Reading& reading,
                         const std::function<void(const ConllSentence&)>& visit);

 private:
  [[nodiscard]] std::string with_tabs(const Line& line);
  [[nodiscard]] bool is_quoted() const;
  [[nodiscard]] size_t row_width(bool is_table) const;
  [[nodiscard]] bool is_comment_line(std::string_view text, bool is_above_sentence) const;
  void check_width(const CsvRow& row, size_t width, const Reading& reading) const;
  void read_sample(const std::vector<const Line*>& lines);

  TextStream& stream_;
  char delimiter_ = ' ';
  std::optional<bool> quoted_;
  bool is_conllu_ = false;
  bool marks_sentences_ = false;
  std::vector<std::string> header_;
  std::vector<CsvRow> sample_;
  ConllLayout layout_;
};

/// The cell in a column that counts from the end if negative. A row without it is `invalid-data`.
[[nodiscard]] const std::string& cell_at(const CsvRow& row, int64_t column, const Reading& reading);

}  // namespace trainer
