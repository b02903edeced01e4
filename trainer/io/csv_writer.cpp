#include "trainer/io/csv_writer.h"

#include "registry/regex.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

bool is_formula(const std::string& cell) {
  // Spreadsheets skip white space before a formula, and some take the full-width signs too.
  static const Regex opening(R"(^(?:[\t\r]|\s*[-+=@\x{FF0B}\x{FF0D}\x{FF1D}\x{FF20}]))");
  static const Regex number(R"(^ *[-+](?:\d[\d.,]*|[.,]\d+)(?:[eE][-+]?\d+)?%? *\z)");
  return opening.matches(cell) && !number.matches(cell);
}

std::string csv_cell(const std::string& text) {
  std::string cell = is_formula(text) ? "'" + text : text;
  // Some spreadsheets split at semicolons and tabs as well as at commas.
  if (cell.find_first_of(",\"\n\r;\t") == std::string::npos) return cell;
  return '"' + join(split(cell, '"'), "\"\"") + '"';
}

}  // namespace

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) written.push_back(csv_cell(cell));
  const std::string line = join(written, ",");
  return (line.empty() ? "\"\"" : line) + "\n";
}

}  // namespace trainer
