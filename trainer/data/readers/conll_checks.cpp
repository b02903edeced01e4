#include "trainer/data/readers/conll_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace trainer {
namespace {

/// The sample by column. A row that is too short has empty cells.
std::vector<std::vector<std::string>> sample_columns(const ConllFile& file) {
  std::vector<std::vector<std::string>> columns;
  for (const CsvRow& row : file.sample()) columns.resize(std::max(columns.size(), row.cells.size()));
  for (const CsvRow& row : file.sample()) {
    for (size_t i = 0; i < columns.size(); ++i) columns[i].push_back(i < row.cells.size() ? row.cells[i] : "");
  }
  return columns;
}

bool is_column(int64_t number, size_t index, size_t width) {
  return (number < 0 ? number + static_cast<int64_t>(width) : number) == static_cast<int64_t>(index);
}

bool most_match(const std::vector<std::string>& cells, const Regex& regex) {
  return 2 * std::ranges::count_if(cells, [&](const std::string& cell) { return regex.matches(cell); }) >
         std::ssize(cells);
}

/// Punctuation does not count: it is a part-of-speech tag, but also the last word of a sentence.
bool holds_tags(const std::vector<std::string>& cells, const std::vector<std::string>& known_tags) {
  static const Regex span_tag(R"(^(O|[BIELUSM]-\S+)$)");
  static const Regex word(R"(\w)");
  const auto is_tag = [&](const std::string& cell) {
    return span_tag.matches(cell) || (word.matches(cell) && std::ranges::count(known_tags, cell) > 0);
  };
  return 2 * std::ranges::count_if(cells, is_tag) > std::ssize(cells);
}

/// Whether each value has a digit and covers one run of consecutive rows, in which it is repeated or left empty.
bool looks_like_sentence_ids(const std::vector<std::string>& cells) {
  std::set<std::string> seen;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i > 0 && (cells[i].empty() || cells[i] == cells[i - 1])) continue;
    if (cells[i].find_first_of("0123456789") == std::string::npos || !seen.insert(cells[i]).second) return false;
  }
  return seen.size() > 1 && seen.size() < cells.size();
}

}  // namespace

void check_lines_are_tokens(const ConllFile& file, const ConllLayout& layout,
                            const std::vector<std::string>& known_tags, const Reading& reading) {
  static const Regex sentence(R"(\S\s+\S|\w[。！？])");
  static const Regex lower_case(R"(\p{Ll})");
  static const Regex annotation(R"(^([A-Z][A-Z$:|+-]*|_|-|\d+|)$)");
  const std::vector<std::vector<std::string>> columns = sample_columns(file);
  bool tokens_are_sentences = false;
  bool tokens_have_lower_case = false;
  bool has_tags = false;
  size_t others = 0;
  size_t annotations = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    const auto is_this = [&](int64_t number) { return is_column(number, i, columns.size()); };
    if (is_this(layout.tokens)) {
      tokens_are_sentences = most_match(columns[i], sentence);
      tokens_have_lower_case = most_match(columns[i], lower_case);
    } else if (std::ranges::none_of(layout.sentence_ids, is_this)) {
      ++others;
      has_tags = has_tags || holds_tags(columns[i], known_tags);
      annotations += most_match(columns[i], annotation) && std::ranges::count(columns[i], "") == 0 ? 1 : 0;
    }
  }
  // Prose has spaces and commas, but no tabs, and no header with commas.
  const bool is_table = file.has_tabs() || (layout.is_certain && !file.has_spaces());
  const bool has_columns = is_table || has_tags || others == 0 || (annotations == others && tokens_have_lower_case);
  if (has_columns && !tokens_are_sentences) return;
  reading.fail(
      file.sample().front().line, "the lines may be sentences, but the reader expects a token on each",
      "give the reader `prediction_input: 'sentences'`, or 'columns' if they are tokens; or write each line as "
      R"({"sentence": "..."})");
}

void check_sentences_are_marked(const ConllFile& file, const ConllLayout& layout, const Reading& reading) {
  if (file.marks_sentences() || !layout.sentence_ids.empty()) return;
  const std::vector<std::vector<std::string>> columns = sample_columns(file);
  for (size_t i = 0; columns.size() > 1 && i < columns.size(); ++i) {
    if (is_column(layout.tags, i, columns.size()) || !looks_like_sentence_ids(columns[i])) continue;
    reading.fail(file.sample().front().line,
                 fmt::format("no empty line ends a sentence, and column {} seems to number the sentences", i),
                 fmt::format("give the reader `conll` the option `sentence_column: {}`, or end each sentence with an "
                             "empty line",
                             i));
  }
}

void check_tags_column(const ConllFile& file, const ConllLayout& layout, Reading& reading) {
  const std::vector<std::vector<std::string>> columns = sample_columns(file);
  std::optional<size_t> likelier;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (!holds_tags(columns[i], {})) continue;
    if (is_column(layout.tags, i, columns.size())) return;
    likelier = i;
  }
  if (!likelier) return;
  reading.doubt(file.sample().front().line,
                fmt::format("whose tags seem to be in column {}; set `label_column` and `token_column`", *likelier));
}

void check_first_column_has_tokens(const ConllSentence& sentence, const Reading& reading) {
  const auto& [cells, line] = sentence.front();
  if (cells.size() < 3 || cells.front().find_first_not_of("0123456789") != std::string::npos) return;
  const auto first_cell = [](const CsvRow& row) { return row.cells.front(); };
  int number = cells.front() == "0" ? 0 : 1;
  const bool counts = std::ranges::all_of(
      sentence, [&](const std::string& cell) { return cell == std::to_string(number++); }, first_cell);
  if (!counts && std::ranges::count(sentence, cells.front(), first_cell) < std::ssize(sentence)) return;
  reading.fail(
      line,
      fmt::format("the first column numbers the {}, and so may not hold the tokens", counts ? "rows" : "sentences"),
      "give the reader `token_column`, which counts from 0");
}

}  // namespace trainer
