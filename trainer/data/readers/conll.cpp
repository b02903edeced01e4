#include "trainer/data/readers/conll.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "registry/regex.h"
#include "trainer/base/wording.h"

namespace trainer {
namespace {

constexpr size_t kConlluCells = 10;

bool is_divider(std::string_view line) { return trimmed(line).empty() || trimmed(line).starts_with("-DOCSTART-"); }

bool most_rows_have(const TextFile& file, char delimiter) {
  int64_t balance = 0;
  file.for_each_line([&](std::string_view line, int) {
    if (!is_divider(line) && !line.starts_with('#')) {
      balance += trimmed(line).find(delimiter) == std::string_view::npos ? -1 : 1;
    }
  });
  return balance > 0;
}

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

/// The columns that a row names, if it is a header. A part-of-speech column is used only if no other has tags.
std::optional<ConllLayout> named_columns(const std::vector<std::string>& cells) {
  static const Regex token_name("(?i)^(tokens?|words?|form|text)$");
  static const Regex tag_name(R"((?i)^(?!pos)((\w+[ _])?(tag|label)s?|ner|entity)$)");
  static const Regex pos_name("(?i)^u?pos([ _]tags?)?$");
  const auto last = [&](const Regex& name) {
    int64_t at = std::ssize(cells) - 1;
    while (at >= 0 && !name.matches(cells[static_cast<size_t>(at)])) --at;
    return at;
  };
  const ConllLayout layout{last(token_name), last(tag_name) >= 0 ? last(tag_name) : last(pos_name), true};
  return layout.tokens >= 0 && layout.tags >= 0 ? std::optional(layout) : std::nullopt;
}

/// The number of cells that most rows have, so that a malformed row is reported even if it is the first.
size_t usual_cell_count(const TextFile& file, bool tabs) {
  constexpr int kSample = 100;
  std::map<size_t, int> times;
  int seen = 0;
  file.for_each_line([&](std::string_view line, int) {
    if (!is_divider(line) && !is_comment(line, tabs) && ++seen <= kSample) ++times[conll_cells(line, tabs).size()];
  });
  const auto weight = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return times.empty() ? 0 : std::ranges::max_element(times, {}, weight)->first;
}

void check_column_count(const CsvRow& row, size_t usual, bool tabs, const std::string& file) {
  if (row.cells.size() == usual) return;
  throw Error(Diagnostic(Code::invalid_data, fmt::format("the row has {}, and the others have {}",
                                                         counted(std::ssize(row.cells), "column"), usual))
                  .in(file, row.line)
                  .with_note(tabs ? "tabs separate the columns" : "spaces separate the columns"));
}

/// The delimiter of a file exported from a spreadsheet, or nothing for an ordinary CoNLL file.
std::optional<char> export_delimiter(const TextFile& file) {
  const auto has = [&](std::string_view part) { return file.text.find(part) != std::string::npos; };
  if (most_rows_have(file, '\t')) return has(R"(""")") || has("\"\t\"") ? std::optional('\t') : std::nullopt;
  if (usual_cell_count(file, false) != 1) return std::nullopt;
  for (const char delimiter : {';', '|', ','}) {
    if (most_rows_have(file, delimiter)) return delimiter;
  }
  return std::nullopt;
}

/// A line's cells without their quotes, or nothing if the line is not validly quoted.
std::optional<std::string> unquoted_line(std::string_view line, char delimiter) {
  try {
    const std::vector<CsvRow> rows = parse_csv({"", std::string(line)}, {delimiter, true});
    if (rows.empty()) return "";
    const std::vector<std::string>& cells = rows.front().cells;
    if (std::ranges::any_of(cells, [](const std::string& cell) { return cell.find('\t') != std::string::npos; })) {
      return std::nullopt;
    }
    return join(cells, "\t");
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Converts a spreadsheet export to tab-separated columns, line for line. Quotes are literal text unless all lines
/// are validly quoted.
std::optional<TextFile> from_export(const TextFile& file) {
  const std::optional<char> delimiter = export_delimiter(file);
  if (!delimiter) return std::nullopt;
  TextFile plain{file.name, ""};
  bool quoted = true;
  file.for_each_line([&](std::string_view line, int) {
    const std::optional<std::string> cells = quoted ? unquoted_line(line, delimiter.value()) : std::nullopt;
    quoted = cells.has_value();
    plain.text += cells.value_or("") + '\n';
  });
  if (quoted) return plain;
  plain.text = file.text;
  std::ranges::replace(plain.text, delimiter.value(), '\t');
  return plain;
}

bool has_conllu_columns(const TextFile& file) {
  static const Regex id(R"(^\d+([-.]\d+)?\t)");
  std::optional<bool> found;
  file.for_each_line([&](std::string_view line, int) {
    if (!found && !is_divider(line) && !line.starts_with('#') && !named_columns(conll_cells(line, true))) {
      found = id.matches(line) && conll_cells(line, true).size() == kConlluCells;
    }
  });
  return found.value_or(false);
}

void parse_columns(const TextFile& file, const std::function<void(const ConllSentence&)>& visit) {
  const bool conllu = has_conllu_columns(file);
  const bool tabs = conllu || most_rows_have(file, '\t');
  const size_t usual = conllu ? kConlluCells : usual_cell_count(file, tabs);
  bool first = true;
  std::vector<std::string> header;
  ConllSentence sentence;
  const auto finish = [&] {
    if (!sentence.empty()) visit(std::exchange(sentence, {}));
  };
  file.for_each_line([&](std::string_view line, int number) {
    if (conllu ? line.starts_with('#') : sentence.empty() && is_comment(line, tabs)) return;
    CsvRow row{is_divider(line) ? std::vector<std::string>() : conll_cells(line, tabs), number};
    if (!row.cells.empty() && std::exchange(first, false) && named_columns(row.cells)) header = row.cells;
    // Concatenated files repeat their header, and may lack a blank line before the next token 1.
    if (row.cells.empty() || row.cells == header) {
      finish();
      return;
    }
    check_column_count(row, usual, tabs, file.name);
    if (conllu && row.cells.front() == "1") finish();
    if (!conllu || row.cells.front().find_first_of("-.") == std::string::npos) sentence.push_back(std::move(row));
  });
  finish();
}

}  // namespace

ConllLayout find_conll_layout(const TextFile& file) {
  const std::optional<TextFile> plain = from_export(file);
  const TextFile& columns = plain ? *plain : file;
  if (has_conllu_columns(columns)) return {1, 3, true};
  const bool tabs = most_rows_have(columns, '\t');
  std::optional<ConllLayout> layout;
  columns.for_each_line([&](std::string_view line, int) {
    if (layout || is_divider(line) || is_comment(line, tabs)) return;
    layout = named_columns(conll_cells(line, tabs)).value_or(ConllLayout());
  });
  return layout.value_or(ConllLayout());
}

void parse_conll(const TextFile& file, const std::function<void(const ConllSentence&)>& visit) {
  const std::optional<TextFile> plain = from_export(file);
  parse_columns(plain ? *plain : file, visit);
}

}  // namespace trainer
