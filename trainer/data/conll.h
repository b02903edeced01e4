#pragma once

#include <functional>
#include <vector>

#include "trainer/data/csv.h"

namespace trainer {

/// A row for each token. All rows of a file have as many cells.
using ConllSentence = std::vector<CsvRow>;

/// Whether the first token's row has ten tab-separated cells, and begins with a number.
[[nodiscard]] bool is_conllu(const TextFile& file);

/// Visits the sentences, which blank lines and `-DOCSTART-` separate. Cells are separated by tabs if most rows have
/// one, and otherwise by spaces. Comments, a header, and CoNLL-U's ranges and empty nodes are no tokens; a token may
/// begin with `#`. A row with another number of cells is `invalid-data`.
void parse_conll(const TextFile& file, const std::function<void(const ConllSentence&)>& visit);

}  // namespace trainer
