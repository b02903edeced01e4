#include "trainer/data/readers/conll.h"

#include "tests/fuzz/readers.h"

namespace trainer::fuzz {

void fuzz_target(const std::string& bytes) {
  static FuzzedReader any_layout("{type: 'conll'}");
  static FuzzedReader converting("{type: 'conll2003', convert_to_coding_scheme: 'BIOUL', feature_labels: ['chunk']}");
  const TextFile file = TextFile::decode("file", bytes);
  any_layout.read(file);
  converting.read(file);

  std::optional<CsvRow> before;
  parse_conll(file, [&](const ConllSentence& sentence) {
    expect(!sentence.empty(), "a sentence has a token");
    for (const CsvRow& row : sentence) {
      expect(!before || (row.line > before->line && row.cells.size() == before->cells.size()),
             "rows are in order, and have the same number of cells");
      before = row;
    }
  });
}

}  // namespace trainer::fuzz
