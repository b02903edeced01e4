#include "trainer/data/transformer_indexer.h"

#include <fmt/format.h>

#include <limits>

#include "trainer/io/revision.h"

namespace trainer {

int64_t longest_input_of(const std::string& model, PretrainedStore& pretrained) {
  const Json config = pretrained.get(model, "config.json").json();
  const auto number = [&](const char* key, int64_t fallback) {
    return config.value(key, Json()).is_number_unsigned() ? config.at(key).get<int64_t>() : fallback;
  };
  // In RoBERTa and MPNet, position ids start after the padding id.
  const std::string type = to_text(config.value("model_type", Json()));
  const bool shifted = type.ends_with("roberta\"") || type == "\"mpnet\"";
  return number("max_position_embeddings", 512) - (shifted ? number("pad_token_id", 1) + 1 : 0);
}

void TransformerIndexer::Options::describe(Fields& field) {
  field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required().not_empty();
  describe_revision(field);
  field("namespace", name_space, "The vocabulary namespace of the model's word pieces.").not_empty();
  field("max_length", max_length, "A longer text passes through the model in windows of this many pieces.")
      .at_least(3)
      .fits_int32();
  field("tokenizer_kwargs", tokenizer_kwargs, "Changes to the pretrained tokenizer.");
  field.ignored("token_min_padding_length", "texts are not padded");
}

TransformerIndexer::TransformerIndexer(const Options& options, PretrainedStore& pretrained)
    : options_(options),
      tokenizer_(load_tokenizer(options.model_name, pretrained, options.tokenizer_kwargs.value_or(TokenizerChanges()))),
      positions_(longest_input_of(options.model_name, pretrained)) {
  // DeBERTa without absolute positions has no limit.
  if (pretrained.get(options.model_name, "config.json").json().value("position_biased_input", Json()) == false) {
    positions_ = std::numeric_limits<int32_t>::max();
  }
}

Features TransformerIndexer::features_of(std::vector<int32_t> ids, std::vector<int32_t> types,
                                         std::string_view remedy) const {
  if (std::min(std::ssize(ids), options_.max_length.value_or(std::ssize(ids))) > positions_) {
    throw Error(Diagnostic(Code::invalid_data, fmt::format("the text has {} word pieces, and `{}` takes at most {}",
                                                           ids.size(), options_.model_name, positions_))
                    .with_help(fmt::format("give the indexer `max_length: {}` to read long texts in windows{}",
                                           positions_, remedy)));
  }
  Features features;
  features["token_ids"] = Numbers{std::move(ids), options_.name_space, {tokenizer_, &tokenizer_->pieces()}};
  features["type_ids"] = Numbers{std::move(types)};
  if (options_.max_length) features["window"] = Numbers{{static_cast<int32_t>(*options_.max_length)}};
  return features;
}

Features TransformerIndexer::index(const Tokens& tokens) const {
  const std::vector<std::string>& pieces = tokenizer_->pieces();
  std::vector<int32_t> ids;
  std::vector<int32_t> types;
  for (const Token& token : tokens) {
    // Ids from another model's tokenizer would train without an error, but poorly.
    if (!token.id || *token.id >= std::ssize(pieces) || pieces[static_cast<size_t>(*token.id)] != token.text) {
      throw Error(
          place()
              .diagnose(Code::input_mismatch, fmt::format("the token `{}` does not come from the tokenizer of `{}`",
                                                          token.text, options_.model_name))
              .with_help(fmt::format("give the reader `tokenizer: {{type: 'pretrained_transformer', model_name: "
                                     "'{}'}}`; for words, use `pretrained_transformer_mismatched`",
                                     options_.model_name)));
    }
    ids.push_back(*token.id);
    types.push_back(token.type_id);
  }
  return features_of(std::move(ids), std::move(types), ", or give it to the tokenizer to truncate them");
}

Features MismatchedIndexer::index(const Tokens& tokens) const {
  std::vector<int32_t> ids = {tokenizer().cls_id()};
  std::vector<int32_t> types = {0};
  Numbers counts;
  for (const Token& token : tokens) {
    const std::vector<int32_t> pieces = tokenizer().encode(token.text);
    ids.insert(ids.end(), pieces.begin(), pieces.end());
    types.resize(ids.size(), tokenizer().has_types() ? token.type_id : 0);
    counts.values.push_back(static_cast<int32_t>(pieces.size()));
  }
  ids.push_back(tokenizer().sep_id());
  types.push_back(types.back());
  Features features = features_of(std::move(ids), std::move(types), "");
  features["piece_counts"] = std::move(counts);
  return features;
}

}  // namespace trainer
