#include "trainer/text/pretrained_tokenizer.h"

#include <algorithm>

#include "trainer/io/revision.h"
#include "trainer/text/unicode.h"

namespace trainer {

void TokenizerChanges::describe(Fields& field) {
  field("do_lower_case", do_lower_case, "Whether WordPiece lowercases the text.");
  field("add_prefix_space", add_prefix_space, "Whether byte-level BPE adds a space before the first word.");
  describe_revision(field);
  field.ignored("use_fast", "the ids are always those of the fast tokenizer");
  field.unsupported("additional_special_tokens");
}

PretrainedTokenizer::PretrainedTokenizer(Definition definition) : definition_(std::move(definition)) {
  for (const AddedToken& token : definition_.added) {
    std::u32string text = unicode::decode(token.text);
    if (token.normalized) text = definition_.model->normalize(text);
    if (text.empty()) continue;
    auto& candidates = (token.normalized ? normalized_tokens_ : raw_tokens_)[text.front()];
    candidates.emplace_back(text, token);
    std::ranges::stable_sort(candidates, std::greater(), [](const auto& candidate) { return candidate.first.size(); });
  }
}

std::vector<int32_t> PretrainedTokenizer::encode(std::string_view text) const {
  const PieceModel& model = *definition_.model;
  std::vector<int32_t> ids;
  split_at(raw_tokens_, unicode::decode(text), ids, [&](std::u32string_view raw) {
    split_at(normalized_tokens_, model.normalize(raw), ids, [&](std::u32string_view rest) { model.encode(rest, ids); });
  });
  return ids;
}

void PretrainedTokenizer::split_at(const AddedTokens& added, std::u32string_view text, std::vector<int32_t>& ids,
                                   const std::function<void(std::u32string_view)>& encode_between) {
  size_t start = 0;
  for (size_t at = 0; at < text.size(); at = std::max(at + 1, start)) {
    const auto candidates = added.find(text[at]);
    if (candidates == added.end()) continue;
    const auto match = std::ranges::find_if(
        candidates->second, [&](const auto& candidate) { return text.substr(at).starts_with(candidate.first); });
    if (match == candidates->second.end()) continue;
    const auto& [spelling, token] = *match;
    size_t end = at;
    while (token.takes_spaces_before && end > start && unicode::is_space(text[end - 1])) --end;
    if (end > start) encode_between(text.substr(start, end - start));
    ids.push_back(token.id);
    start = at + spelling.size();
    while (token.takes_spaces_after && start < text.size() && unicode::is_space(text[start])) ++start;
  }
  if (start < text.size()) encode_between(text.substr(start));
}

}  // namespace trainer
