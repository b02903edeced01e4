#include "trainer/data/instance.h"

#include <fmt/format.h>

#include <algorithm>

namespace trainer {
namespace {

/// Appends the values of `part` to `feature`, as one more sub-sequence.
template <class Values>
void append_part(Feature& feature, const Values& part) {
  if constexpr (requires { part.parts; }) {
    if (!part.parts) {
      auto* joined = std::get_if<Values>(&feature);
      if (joined == nullptr || !joined->parts) {
        joined = &feature.emplace<Values>(part);
      } else {
        joined->values.insert(joined->values.end(), part.values.begin(), part.values.end());
      }
      (joined->parts ? *joined->parts : joined->parts.emplace()).push_back(static_cast<int32_t>(part.values.size()));
      return;
    }
  }
  throw Error(Code::input_mismatch, "a list of texts needs token indexers that give one flat sequence of ids");
}

}  // namespace

void IndexerOptions::describe(Fields& field) {
  field("token_indexers", token_indexers, "Turn tokens into ids, under the keys of the model's `token_embedders`.")
      .defaults_to({{"tokens", "single_id"}})
      .not_empty();
}

TokenIndexers IndexerOptions::build(PretrainedStore& pretrained) const {
  TokenIndexers indexers;
  for (const auto& [key, indexer] : token_indexers) indexers[key] = indexer.build(pretrained);
  return indexers;
}

void Instance::add_text(const std::string& field, const Tokens& tokens, const TokenIndexers& indexers) {
  text_lengths[field] = static_cast<int32_t>(tokens.size());
  was_cut = was_cut || std::ranges::any_of(tokens, &Token::marks_cut);
  for (const auto& [key, indexer] : indexers) {
    for (auto& [name, feature] : indexer->index(tokens)) {
      features[fmt::format("{}/{}/{}", field, key, name)] = std::move(feature);
    }
  }
}

void Instance::add_texts(const std::string& field, const std::vector<Tokens>& texts, const TokenIndexers& indexers) {
  for (const Tokens& tokens : texts) {
    Instance one;
    one.add_text(field, tokens, indexers);
    text_lengths[field] += one.text_lengths[field];
    was_cut = was_cut || one.was_cut;
    for (const auto& [name, feature] : one.features) {
      std::visit([&](const auto& part) { append_part(features[name], part); }, feature);
    }
  }
}

void Instance::add_label(const std::string& field, std::string label, std::string name_space) {
  features[field] = Words{{std::move(label)}, std::move(name_space)};
}

}  // namespace trainer
