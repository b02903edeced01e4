#include "trainer/data/unknown_tokens.h"

#include <fmt/format.h>

#include <algorithm>

namespace trainer {
namespace {

struct TokenCounts {
  int64_t all = 0;  ///< Without the special tokens around a text.
  int64_t unknown = 0;
};

TokenCounts count_tokens(const Dataset::Column& column, const Vocabulary& vocabulary) {
  const std::vector<std::string>& words =
      column.pretrained_words ? *column.pretrained_words : vocabulary.words(column.name_space);
  std::vector<int64_t> uses(words.size());
  for (const int32_t id : column.values) {
    if (id >= 0 && id < std::ssize(uses)) ++uses[static_cast<size_t>(id)];
  }
  TokenCounts counts;
  for (size_t id = 0; id < words.size(); ++id) {
    const auto is_piece_among = [&](std::initializer_list<std::string_view> pieces) {
      return column.pretrained_words && std::ranges::count(pieces, words[id]) > 0;
    };
    if (is_piece_among({"[CLS]", "[SEP]", "<s>", "</s>"})) continue;
    counts.all += uses[id];
    if (is_piece_among({"[UNK]", "<unk>"}) || words[id] == vocabulary.marks().unknown) counts.unknown += uses[id];
  }
  return counts;
}

}  // namespace

std::vector<Diagnostic> find_unknown_tokens(const Dataset& dataset, const Vocabulary& vocabulary) {
  constexpr int64_t kLeastTokens = 100;
  std::vector<Diagnostic> warnings;
  for (const auto& [name, column] : dataset.columns()) {
    if (column.content != Dataset::Column::Content::ids || column.name_space.empty()) continue;
    const auto [all, unknown] = count_tokens(column, vocabulary);
    if (all < kLeastTokens || 2 * unknown <= all) continue;
    Diagnostic& warning =
        warnings.emplace_back(Code::unknown_tokens, fmt::format("{}% of the tokens in the field `{}` are unknown",
                                                                100 * unknown / all, name.substr(0, name.find('/'))));
    warning.severity = Severity::warning;
    warning.in(dataset.file())
        .with_note(fmt::format("the model sees all {} of them as the same token", unknown))
        .with_help(column.pretrained_words
                       ? "choose a pretrained model for the texts' language, and check `do_lower_case`"
                       : fmt::format("check the tokenizer, and what `vocabulary` keeps of the namespace `{}`",
                                     column.name_space));
  }
  return warnings;
}

}  // namespace trainer
