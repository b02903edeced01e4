#include <algorithm>
#include <limits>

#include "trainer/text/tokenizer.h"
#include "trainer/text/unicode.h"
#include "trainer/text/wordpiece.h"

namespace trainer {
namespace {

class WhitespaceTokenizer final : public Tokenizer {
 public:
  using Options = NoOptions;

  explicit WhitespaceTokenizer(const Options& /*options*/) {}

  [[nodiscard]] Tokens tokenize(std::string_view text) const override {
    Tokens tokens;
    bool in_word = false;
    for (const char32_t character : unicode::decode(text)) {
      // Python's `str.split` also splits at the four ASCII separators.
      const bool separates = unicode::is_space(character) || (character >= 0x1C && character <= 0x1F);
      if (!separates && !in_word) tokens.emplace_back();
      if (!separates) unicode::append(tokens.back().text, character);
      in_word = !separates;
    }
    return tokens;
  }
};

class TransformerTokenizer final : public Tokenizer {
 public:
  struct Options {
    std::string model_name;
    bool add_special_tokens = true;
    std::optional<int64_t> max_length;

    void describe(Fields& field) {
      field("model_name", model_name, "A name on the Hugging Face hub, or a folder.").required().not_empty();
      field("add_special_tokens", add_special_tokens, "Adds [CLS] and [SEP].");
      field("max_length", max_length, "Cuts longer texts to this many tokens, special ones included.").at_least(3);
    }
  };

  TransformerTokenizer(const Options& options, PretrainedStore& pretrained)
      : wordpiece_(load_wordpiece(options.model_name, pretrained)),
        add_special_tokens_(options.add_special_tokens),
        max_length_(static_cast<size_t>(options.max_length.value_or(std::numeric_limits<int64_t>::max()))) {}

  [[nodiscard]] Tokens tokenize(std::string_view text) const override {
    std::vector<int32_t> ids = wordpiece_.encode(text);
    ids.resize(std::min(ids.size(), room_beside(2)));
    Tokens tokens;
    append_text(tokens, ids, 0);
    return tokens;
  }

  [[nodiscard]] Tokens tokenize_pair(std::string_view first, std::string_view second) const override {
    std::vector<int32_t> a = wordpiece_.encode(first);
    std::vector<int32_t> b = wordpiece_.encode(second);
    // The longer text gives way first, as in `transformers`.
    auto& shorter = a.size() > b.size() ? b : a;
    auto& longer = a.size() > b.size() ? a : b;
    const size_t room = room_beside(3);
    shorter.resize(std::min(shorter.size(), room / 2));
    longer.resize(std::min(longer.size(), room - shorter.size()));
    Tokens tokens;
    append_text(tokens, a, 0);
    append_text(tokens, b, 1);
    return tokens;
  }

 private:
  [[nodiscard]] size_t room_beside(size_t special_tokens) const {
    return max_length_ - (add_special_tokens_ ? special_tokens : 0);
  }

  void append_text(Tokens& tokens, const std::vector<int32_t>& ids, int32_t type_id) const {
    const auto append = [&](int32_t id) { tokens.push_back({wordpiece_.piece(id), id, type_id}); };
    if (add_special_tokens_ && type_id == 0) append(wordpiece_.cls_id());
    std::ranges::for_each(ids, append);
    if (add_special_tokens_) append(wordpiece_.sep_id());
  }

  WordPiece wordpiece_;
  bool add_special_tokens_;
  size_t max_length_;
};

}  // namespace

void register_tokenizers(Registry& registry) {
  registry.add<Tokenizer, WhitespaceTokenizer>("whitespace", "Splits at white space.");
  registry.add<Tokenizer, TransformerTokenizer>("pretrained_transformer", "A pretrained model's own word pieces.");
}

}  // namespace trainer
