#include "trainer/data/readers/csv.h"

#include "tests/fuzz/readers.h"

namespace trainer::fuzz {
namespace {

std::string quoted_text_of(const std::vector<CsvRow>& rows) {
  std::string text;
  for (const CsvRow& row : rows) {
    for (const std::string& cell : row.cells) {
      text += '"';
      for (const char character : cell) text.append(character == '"' ? 2 : 1, character);
      text += "\",";
    }
    text.back() = '\n';
  }
  return text;
}

}  // namespace

void fuzz_target(const std::string& bytes) {
  static FuzzedReader reader("{type: 'text_classification_csv', tokenizer: 'whitespace'}");
  const TextFile file = TextFile::decode("file", bytes);
  reader.read(file);
  for (const char delimiter : {'\t', ','}) {
    const std::vector<CsvRow> rows = parse_csv(file, {delimiter});
    const std::vector<CsvRow> again = parse_csv({"again", quoted_text_of(rows)}, {});
    expect(std::ranges::equal(rows, again, {}, &CsvRow::cells, &CsvRow::cells), "cells survive being written and read");
  }
}

}  // namespace trainer::fuzz
