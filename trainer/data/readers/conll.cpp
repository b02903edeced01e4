#include "trainer/data/readers/conll.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "trainer/base/wording.h"

namespace trainer {
namespace {

constexpr size_t kConlluCells = 10;

using Lines = std::vector<const Line*>;

bool starts_document(std::string_view line) { return trimmed(line).starts_with("-DOCSTART-"); }
bool is_divider(std::string_view line) { return trimmed(line).empty() || starts_document(line); }

std::vector<std::string> conll_cells(std::string_view line, bool tabs) {
  std::vector<std::string> cells;
  line = line.substr(0, line.find_last_not_of(" \t") + 1);
  while (!line.empty()) {
    const size_t end = std::min(line.find_first_of(tabs ? "\t" : " \t"), line.size());
    if (tabs || end > 0) cells.emplace_back(trimmed(line.substr(0, end)));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return cells;
}

/// Outside CoNLL-U a token may begin with `#`, so a line is a comment only if it cannot be such a row.
bool is_comment(std::string_view line, bool tabs) {
  static const Regex setting(R"(^# (\S+( \S+)? =( |$)|new(doc|par)$))");
  if (!line.starts_with("# ")) return false;
  return setting.matches(line) ||
         (tabs && trimmed(line).find('\t') == std::string_view::npos && line.find(' ', 2) != std::string_view::npos);
}

/// The layout that a row describes, if it is a header. A part-of-speech column is used only if no other has tags.
std::optional<ConllLayout> named_columns(const std::vector<std::string>& cells) {
  static const Regex token_name("(?i)^(tokens?|words?|form|text)$");
  static const Regex tag_name(R"((?i)^(?!pos)((\w+[ _])?(tag|label)s?|ner|entity)$)");
  static const Regex pos_name("(?i)^u?pos([ _]tags?)?$");
  static const Regex sentence_name(R"((?i)^(sent(ence)?[ _.-]?(id|idx|index|n[or]\.?|num(ber)?|#)?|s_?id)$)");
  static const Regex document_name(R"((?i)^doc(ument)?[ _.-]?(id|idx|index|n[or]\.?|num(ber)?|#)?$)");
  static const Regex other_name("^(id|idx|index|lemma|)$");
  const auto last = [&](const Regex& name) {
    int64_t at = std::ssize(cells) - 1;
    while (at >= 0 && !name.matches(cells[static_cast<size_t>(at)])) --at;
    return at;
  };
  ConllLayout layout{last(token_name), last(tag_name) >= 0 ? last(tag_name) : last(pos_name), true};
  if (layout.tokens < 0 || std::max({layout.tags, last(sentence_name), last(other_name)}) < 0) return std::nullopt;
  if (last(sentence_name) >= 0) layout.sentence_ids = {last(sentence_name)};
  if (last(sentence_name) >= 0 && last(document_name) >= 0) layout.sentence_ids.push_back(last(document_name));
  return layout;
}

/// The number of cells that most rows have, so that a malformed row is reported even if it is the first.
size_t usual_cell_count(const std::vector<CsvRow>& rows) {
  std::map<size_t, int> times;
  for (const CsvRow& row : rows) ++times[row.cells.size()];
  const auto weight = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return times.empty() ? 0 : std::ranges::max_element(times, {}, weight)->first;
}

char find_conll_delimiter(Lines rows) {
  std::erase_if(rows, [](const Line* line) { return is_divider(line->text) || line->text.starts_with('#'); });
  const auto most = [&](const auto& holds) {
    return 2 * std::ranges::count_if(rows, [&](const Line* line) { return holds(line->text); }) > std::ssize(rows);
  };
  const auto has = [](char delimiter) {
    return [delimiter](std::string_view text) { return text.find(delimiter) != std::string_view::npos; };
  };
  for (const char delimiter : {'\t', ';', '|', ','}) {
    if (!most(has(delimiter))) continue;
    std::vector<std::string> first = parse_csv_line(*rows.front(), delimiter).row.cells;
    for (std::string& cell : first) cell = std::string(trimmed(cell));
    if (named_columns(first)) return delimiter;
  }
  if (most([&](std::string_view text) { return has('\t')(trimmed(text)); })) return '\t';
  if (most([](std::string_view text) { return conll_cells(text, false).size() > 1; })) return ' ';
  for (const char delimiter : {';', '|', ','}) {
    if (most(has(delimiter))) return delimiter;
  }
  return ' ';
}

/// A line's cells, unquoted and joined by tabs. Nothing if the line is not validly quoted, or a cell holds a tab.
std::optional<std::string> unquoted_line(const Line& line, char delimiter) {
  const ParsedRow parsed = parse_csv_line(line, delimiter);
  const auto has_tab = [](const std::string& cell) { return cell.find('\t') != std::string::npos; };
  if (parsed.mistake != nullptr || std::ranges::any_of(parsed.row.cells, has_tab)) return std::nullopt;
  return join(parsed.row.cells, "\t");
}

/// Finds sentence boundaries from the columns of sentence and document ids.
class SentenceIds {
 public:
  SentenceIds(const std::vector<int64_t>& columns, Reading& reading)
      : columns_(columns), reading_(reading), current_(columns.size()) {}

  bool begins_sentence(const CsvRow& row) {
    bool begins = false;
    for (size_t i = 0; i < columns_.size(); ++i) {
      const std::string& id = cell_at(row, columns_[i], reading_);
      // Where only a sentence's first row is filled in, the same id twice is two sentences.
      if (!id.empty() && (id != current_[i] || (i == 0 && was_empty_))) begins = true;
      if (!id.empty()) current_[i] = id;
      if (i == 0) was_empty_ = id.empty();
    }
    if (begins && !seen_.insert(current_).second) {
      reading_.doubt(row.line, "with the id of an earlier sentence; such a row begins a new sentence");
    }
    return begins;
  }

 private:
  const std::vector<int64_t>& columns_;
  Reading& reading_;
  std::vector<std::string> current_;
  bool was_empty_ = false;
  std::set<std::vector<std::string>> seen_;
};

}  // namespace

ConllFile::ConllFile(TextStream& stream) : stream_(stream) {
  constexpr size_t kSampleLines = 1000;
  Lines lines;
  while (lines.size() < kSampleLines && stream.peek(lines.size()) != nullptr) {
    lines.push_back(stream.peek(lines.size()));
  }
  delimiter_ = find_conll_delimiter(lines);
  read_sample(lines);

  static const Regex conllu_id(R"(^\d+([-.]\d+)?$)");
  const auto first = std::ranges::find_if(sample_, [](const CsvRow& row) { return !row.cells[0].starts_with('#'); });
  is_conllu_ = !has_spaces() && first != sample_.end() && first->cells.size() == kConlluCells &&
               conllu_id.matches(first->cells[0]) && layout_.sentence_ids.empty();
  if (is_conllu_) layout_ = {1, 3, true};
  marks_sentences_ = marks_sentences_ || is_conllu_;
  // R leaves the column of row numbers out of the header.
  if (!is_conllu_ && header_.size() < usual_cell_count(sample_)) layout_.is_certain = false;
}

void ConllFile::read_sample(const Lines& lines) {
  for (const Line* line : lines) {
    const std::string text = with_tabs(*line);
    if (is_divider(text) && !sample_.empty()) marks_sentences_ = true;
    if (is_divider(text) || is_comment(text, !has_spaces())) continue;
    CsvRow row{conll_cells(text, !has_spaces()), line->number};
    if (const auto named = sample_.empty() && header_.empty() ? named_columns(row.cells) : std::nullopt) {
      layout_ = *named;
      header_ = row.cells;
    }
    if (row.cells != header_) sample_.push_back(std::move(row));
  }
}

/// `line` with tabs for its delimiters, unless those are spaces. Quotes are plain text unless all lines are validly
/// quoted.
std::string ConllFile::with_tabs(const Line& line) {
  std::string literal = line.text;
  if (has_spaces()) return literal;
  std::ranges::replace(literal, delimiter_, '\t');
  if (quoted_ == false || literal.find('"') == std::string::npos) return literal;
  const std::optional<std::string> unquoted = unquoted_line(line, delimiter_);
  if (unquoted != literal && !quoted_) quoted_ = is_quoted();
  return quoted_ == true ? unquoted.value() : literal;
}

bool ConllFile::is_quoted() const {
  // A tab-separated file counts as quoted only if it has an escaped quote or two adjacent quoted cells.
  bool is_export = !has_tabs();
  for (size_t ahead = 0; stream_.peek(ahead) != nullptr; ++ahead) {
    const Line* line = stream_.peek(ahead);
    if (!unquoted_line(*line, delimiter_)) return false;
    for (const char* sign : {R"(""")", "\"\t\""}) is_export = is_export || line->text.find(sign) != std::string::npos;
  }
  return is_export;
}

/// The number of cells that each row must have. Empty cells at the end of a row are dropped, so in a table with
/// sentence ids the header or the first row may be wider than most rows.
size_t ConllFile::row_width(bool is_table) const {
  const size_t usual = is_conllu_ ? kConlluCells : usual_cell_count(sample_);
  return is_table && !sample_.empty() ? std::max({usual, header_.size(), sample_.front().cells.size()}) : usual;
}

void ConllFile::check_width(const CsvRow& row, size_t width, const Reading& reading) const {
  if (row.cells.size() == width) return;
  reading.fail(row.line,
               fmt::format("the row has {}, and the others have {}", counted(std::ssize(row.cells), "column"), width),
               fmt::format("{} the columns, and an empty line ends a sentence; `skip_lines` skips a title",
                           has_spaces() ? "spaces separate" : quote_all({std::string(1, delimiter_)}) + " separates"));
}

bool ConllFile::is_comment_line(std::string_view text, bool is_above_sentence) const {
  return is_conllu_ ? text.starts_with('#') : is_above_sentence && is_comment(text, !has_spaces());
}

void ConllFile::for_each_sentence(const std::vector<int64_t>& sentence_ids, Reading& reading,
                                  const std::function<void(const ConllSentence&)>& visit) {
  const bool tabs = !has_spaces();
  const bool is_table = tabs && !sentence_ids.empty();
  const size_t width = row_width(is_table);
  SentenceIds ids(sentence_ids, reading);
  ConllSentence sentence;
  const auto finish = [&] {
    if (!sentence.empty()) visit(std::exchange(sentence, {}));
  };
  while (stream_.peek() != nullptr) {
    const std::string text = with_tabs(*stream_.peek());
    CsvRow row{conll_cells(text, tabs), stream_.next().value().number};
    if (is_comment_line(text, sentence.empty())) continue;
    if (row.cells.empty() && !sentence_ids.empty()) {
      reading.skip_empty_line(row.line);
    } else if (is_divider(text) || row.cells == header_) {  // Concatenated files repeat their header.
      finish();
    } else {
      if (is_table && row.cells.size() < width) row.cells.resize(width);
      check_width(row, width, reading);
      if (ids.begins_sentence(row) || (is_conllu_ && row.cells.front() == "1")) finish();
      if (!is_conllu_ || row.cells.front().find_first_of("-.") == std::string::npos) sentence.push_back(std::move(row));
    }
  }
  finish();
}

const std::string& cell_at(const CsvRow& row, int64_t column, const Reading& reading) {
  const int64_t at = column < 0 ? column + std::ssize(row.cells) : column;
  if (at < 0 || at >= std::ssize(row.cells)) {
    reading.fail(row.line, fmt::format("the row has {}, so there is no column {}",
                                       counted(std::ssize(row.cells), "column"), column));
  }
  return row.cells[static_cast<size_t>(at)];
}

}  // namespace trainer
