#pragma once

#include <functional>
#include <vector>

#include "trainer/data/readers/csv.h"

namespace trainer {

/// A row for each token. All rows of a file have the same number of cells.
using ConllSentence = std::vector<CsvRow>;

/// Columns count from 0, or from the end if negative.
struct ConllLayout {
  int64_t tokens = 0;
  int64_t tags = -1;
  bool is_certain = false;  ///< The file has a header, or is CoNLL-U.
};

/// A file is CoNLL-U if its first token's row has ten tab-separated cells, and begins with a number.
[[nodiscard]] ConllLayout find_conll_layout(const TextFile& file);

/// Visits the sentences, which blank lines and `-DOCSTART-` separate. Cells are separated by tabs if most rows have
/// one, and otherwise by spaces; a spreadsheet's export, with its delimiter and quotes, is read too. Comments, a
/// header, and CoNLL-U's ranges and empty nodes are not tokens; a token may begin with `#`.
/// A row with another number of cells is `invalid-data`.
void parse_conll(const TextFile& file, const std::function<void(const ConllSentence&)>& visit);

}  // namespace trainer
