#include "trainer/text/transformer_tokenizer.h"

#include <algorithm>
#include <limits>

#include "trainer/io/revision.h"

namespace trainer {

void TransformerTokenizer::Options::describe(Fields& field) {
  field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required().not_empty();
  describe_revision(field);
  field("add_special_tokens", add_special_tokens, "Adds the model's special tokens, such as `[CLS]` and `[SEP]`.");
  field("max_length", max_length, "Truncates longer texts to this many tokens, special ones included.").at_least(3);
  field("tokenizer_kwargs", tokenizer_kwargs, "Changes to the pretrained tokenizer.");
  field.ignored("verification_tokens", "the special tokens are read from the model's files");
}

TransformerTokenizer::TransformerTokenizer(const Options& options, PretrainedStore& pretrained)
    : model_(load_tokenizer(options.model_name, pretrained, options.tokenizer_kwargs.value_or(TokenizerChanges()))),
      add_special_tokens_(options.add_special_tokens),
      max_length_(static_cast<size_t>(options.max_length.value_or(std::numeric_limits<int64_t>::max()))) {}

Tokens TransformerTokenizer::pieces_of(std::string_view text, size_t most) const {
  Tokens tokens;
  for (const int32_t id : model_->encode(text)) tokens.push_back(token_of(id));
  truncate(tokens, most);
  return tokens;
}

Tokens TransformerTokenizer::tokenize(std::string_view text) const {
  return add_special_tokens_ ? wrap(pieces_of(text, max_length_ - 2)) : tokenize_bare(text);
}

Tokens TransformerTokenizer::tokenize_pair(std::string_view first, std::string_view second) const {
  Tokens a = pieces_of(first, -1);
  Tokens b = pieces_of(second, -1);
  // The longer text is truncated first, as in `transformers`.
  Tokens& shorter = a.size() > b.size() ? b : a;
  Tokens& longer = a.size() > b.size() ? a : b;
  const size_t room = max_length_ - std::min(max_length_, add_special_tokens_ ? special_tokens_in_pair() : 0);
  truncate(shorter, room / 2);
  truncate(longer, room - shorter.size());
  if (add_special_tokens_) return join(std::move(a), std::move(b));
  Tokens tokens = Tokenizer::join(std::move(a), std::move(b));
  for (Token& token : tokens) token.type_id = model_->has_types() ? token.type_id : 0;
  return tokens;
}

Tokens TransformerTokenizer::wrap(Tokens tokens) const {
  tokens.insert(tokens.begin(), token_of(model_->cls_id()));
  tokens.push_back(token_of(model_->sep_id()));
  return tokens;
}

Tokens TransformerTokenizer::join(Tokens first, Tokens second) const {
  first = wrap(std::move(first));
  second.push_back(token_of(model_->sep_id()));
  if (!model_->is_bert_style()) first.push_back(token_of(model_->sep_id()));
  if (model_->has_types()) return Tokenizer::join(std::move(first), std::move(second));
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace trainer
