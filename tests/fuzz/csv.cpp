#include "trainer/data/readers/csv.h"

#include "tests/fuzz/readers.h"

namespace trainer::fuzz {
namespace {

std::vector<CsvRow> rows_in(const TextFile& file, char delimiter) {
  TextStream stream(file);
  CsvReader reader(stream, delimiter, std::nullopt, [](int) {});
  std::vector<CsvRow> rows;
  while (std::optional<CsvRow> row = reader.next()) rows.push_back(std::move(*row));
  return rows;
}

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
  static FuzzedReader by_number("{type: 'text_classification_csv', header: false, text_column: 0, label_column: -1}");
  const TextFile file = TextFile::decode("file", bytes);
  reader.read(file);
  by_number.read(file);
  for (const char delimiter : {'\t', ','}) {
    const std::vector<CsvRow> rows = rows_in(file, delimiter);
    const std::vector<CsvRow> again = rows_in({"again", quoted_text_of(rows)}, ',');
    expect(std::ranges::equal(rows, again, {}, &CsvRow::cells, &CsvRow::cells), "cells survive being written and read");
  }
}

}  // namespace trainer::fuzz
