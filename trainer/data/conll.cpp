#include "trainer/data/conll.h"

#include <format>

#include "registry/regex.h"
#include "registry/wording.h"

namespace trainer {
namespace {

constexpr size_t kConlluCells = 10;

bool is_divider(std::string_view line) { return trimmed(line).empty() || trimmed(line).starts_with("-DOCSTART-"); }

bool uses_tabs(const TextFile& file) {
  int64_t balance = 0;
  file.for_each_line([&](std::string_view line, int) {
    if (!is_divider(line) && !line.starts_with('#')) balance += trimmed(line).find('\t') == std::string_view::npos ? -1 : 1;
  });
  return balance > 0;
}

std::vector<std::string> conll_cells(std::string_view line, bool tabs) {
  std::vector<std::string> cells;
  while (!trimmed(line).empty()) {
    const size_t end = std::min(line.find_first_of(tabs ? "\t" : " \t"), line.size());
    if (tabs || end > 0) cells.emplace_back(trimmed(line.substr(0, end)));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return cells;
}

/// Outside CoNLL-U, only what cannot be the row of a token that begins with `#`.
bool is_comment(std::string_view line, bool tabs) {
  static const Regex setting(R"(^# (\S+( \S+)? =( |$)|new(doc|par)$))");
  if (!line.starts_with("# ")) return false;
  return setting.matches(line) || (tabs && trimmed(line).find('\t') == std::string_view::npos && line.find(' ', 2) != std::string_view::npos);
}

bool is_header(const std::vector<std::string>& cells) {
  static const Regex names(R"((?i)^(id )?(tokens?|words?|form)( \w+)* (tags?|labels?|ner|ner_tags?)$)");
  return names.matches(join(cells, " "));
}

/// The number of cells that most rows have, so that the odd row gets the blame even if it is the first.
size_t usual_cell_count(const TextFile& file, bool tabs) {
  constexpr int kSample = 100;
  std::map<size_t, int> times;
  int seen = 0;
  file.for_each_line([&](std::string_view line, int) {
    if (!is_divider(line) && !line.starts_with("# ") && ++seen <= kSample) ++times[conll_cells(line, tabs).size()];
  });
  const auto weight = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return times.empty() ? 0 : std::ranges::max_element(times, {}, weight)->first;
}

}  // namespace

bool is_conllu(const TextFile& file) {
  static const Regex id(R"(^\d+([-.]\d+)?\t)");
  std::optional<bool> found;
  file.for_each_line([&](std::string_view line, int) {
    if (!found && !is_divider(line) && !line.starts_with('#')) {
      found = id.matches(line) && conll_cells(line, true).size() == kConlluCells;
    }
  });
  return found.value_or(false);
}

void parse_conll(const TextFile& file, const std::function<void(const ConllSentence&)>& visit) {
  const bool conllu = is_conllu(file);
  const bool tabs = conllu || uses_tabs(file);
  const size_t usual = usual_cell_count(file, tabs);
  bool first = true;
  ConllSentence sentence;
  file.for_each_line([&](std::string_view line, int number) {
    if (is_divider(line)) {
      if (!sentence.empty()) visit(std::exchange(sentence, {}));
      return;
    }
    if (conllu ? line.starts_with('#') : sentence.empty() && is_comment(line, tabs)) return;
    std::vector<std::string> cells = conll_cells(line, tabs);
    if (std::exchange(first, false) && is_header(cells)) return;
    if (cells.size() != usual) {
      throw Error(Diagnostic(Code::invalid_data, std::format("the row has {}, and the others have {}", counted(std::ssize(cells), "column"), usual))
                      .in(file.name, number)
                      .with_note(tabs ? "tabs separate the columns" : "spaces separate the columns"));
    }
    if (!conllu || cells.front().find_first_of("-.") == std::string::npos) sentence.push_back({std::move(cells), number});
  });
  if (!sentence.empty()) visit(sentence);
}

}  // namespace trainer
