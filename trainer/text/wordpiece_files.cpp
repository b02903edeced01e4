// Reads a WordPiece definition from the files that `transformers` saves.

#include <algorithm>
#include <format>

#include "registry/regex.h"
#include "registry/wording.h"
#include "trainer/text/wordpiece.h"

namespace trainer {
namespace {

using Definition = WordPiece::Definition;

[[noreturn]] void refuse(const std::string& file, const std::string& what) {
  throw Error(Diagnostic(Code::invalid_pretrained, std::format("`{}` uses {}, which is not supported", file, what))
                  .with_note("the supported tokenizer is BERT's WordPiece"));
}

void set_piece(Definition& definition, const std::string& text, int32_t id) {
  constexpr int32_t kLargestId = 1 << 24;
  if (id < 0 || id > kLargestId) {
    throw Error(Code::invalid_pretrained, std::format("the token `{}` has the id {}", text, id));
  }
  const auto index = static_cast<size_t>(id);
  if (index >= definition.pieces.size()) definition.pieces.resize(index + 1);
  definition.pieces[index] = text;
}

/// `token` is a text, or an object with `content` and flags. The first definition of a text holds.
int32_t add_token(Definition& definition, const Json& token, std::optional<int32_t> id, bool special) {
  const Json fields = token.is_string() ? Json{{"content", token}} : token;
  const std::string text = fields.at("content");
  const auto known = std::ranges::find(definition.added, text, &WordPiece::AddedToken::text);
  if (known != definition.added.end()) return known->id;
  if (fields.value("single_word", false)) {
    throw Error(Code::invalid_pretrained,
                std::format("the added token `{}` is `single_word`, which is not supported", text));
  }
  if (!id && !definition.ids.contains(text)) {
    throw Error(Code::invalid_pretrained, std::format("the special token `{}` is not in the vocabulary", text));
  }
  const int32_t final_id = id ? *id : definition.ids.at(text);
  set_piece(definition, text, final_id);
  definition.added.push_back({text, final_id, fields.value("normalized", !special)});
  return final_id;
}

void read_tokenizer_json(const PretrainedFile& file, Definition& definition) {
  const Json json = file.json();
  const auto require = [&](const char* part, const std::string& expected) {
    const Json block = json.value(part, Json());
    // Old files leave out the model's type.
    const std::string type =
        block.is_null() ? "none" : block.value("type", block.contains("merges") ? "BPE" : expected);
    if (type != expected) refuse(file.name, std::format("the {} `{}`", part, type));
  };
  require("model", "WordPiece");
  require("normalizer", "BertNormalizer");
  require("pre_tokenizer", "BertPreTokenizer");

  const Json& model = json.at("model");
  for (const auto& [text, id] : model.at("vocab").items()) {
    definition.ids[text] = id;
    set_piece(definition, text, id);
  }
  definition.continuation = model.value("continuing_subword_prefix", definition.continuation);
  definition.longest_word = model.value("max_input_chars_per_word", definition.longest_word);
  for (const Json& token : json.value("added_tokens", Json::array())) {
    add_token(definition, token, token.at("id").get<int32_t>(), token.value("special", false));
  }
  const Json& normalizer = json.at("normalizer");
  definition.clean_text = normalizer.value("clean_text", true);
  definition.split_ideographs = normalizer.value("handle_chinese_chars", true);
  definition.lowercase = normalizer.value("lowercase", true);
  const Json strip = normalizer.value("strip_accents", Json());
  definition.strip_accents = strip.is_null() ? definition.lowercase : strip.get<bool>();
}

void read_vocab_txt(const PretrainedFile& file, Definition& definition) {
  definition.pieces = split(file.content.view(), '\n');
  if (definition.pieces.back().empty()) definition.pieces.pop_back();
  for (int32_t id = 0; std::string& piece : definition.pieces) {
    if (piece.ends_with('\r')) piece.pop_back();
    definition.ids[piece] = id++;
  }
}

/// The settings of `tokenizer_config.json` win over those of `tokenizer.json`, as in `transformers`.
void apply_settings(const Json& settings, Definition& definition) {
  if (settings.contains("do_lower_case")) {
    definition.strip_accents = definition.lowercase = settings.at("do_lower_case");
  }
  if (settings.value("strip_accents", Json()).is_boolean()) definition.strip_accents = settings.at("strip_accents");
  definition.split_ideographs = settings.value("tokenize_chinese_chars", definition.split_ideographs);

  const Json added = settings.value("added_tokens_decoder", Json::object());
  for (const auto& [id, token] : added.items()) {
    add_token(definition, token, Json::parse(id).get<int32_t>(), token.value("special", false));
  }
  const auto special = [&](const char* key, const char* fallback) {
    return add_token(definition, settings.value(key, Json(fallback)), std::nullopt, true);
  };
  definition.unk_id = special("unk_token", "[UNK]");
  definition.cls_id = special("cls_token", "[CLS]");
  definition.sep_id = special("sep_token", "[SEP]");
  if (settings.contains("pad_token") || definition.ids.contains("[PAD]")) special("pad_token", "[PAD]");
  if (settings.contains("mask_token") || definition.ids.contains("[MASK]")) special("mask_token", "[MASK]");
  for (const Json& token : settings.value("additional_special_tokens", Json())) {
    add_token(definition, token, std::nullopt, true);
  }
}

Definition read_definition(const std::string& model, PretrainedStore& pretrained) {
  const auto json_or_empty = [&](const char* name) {
    const auto file = pretrained.find(model, name);
    return file ? file->json() : Json::object();
  };
  Json settings = json_or_empty("special_tokens_map.json");
  settings.update(json_or_empty("tokenizer_config.json"));

  Definition definition;
  if (const auto file = pretrained.find(model, "tokenizer.json")) {
    read_tokenizer_json(*file, definition);
  } else {
    read_vocab_txt(pretrained.get(model, "vocab.txt"), definition);
    const Json added = settings.contains("added_tokens_decoder") ? Json::object() : json_or_empty("added_tokens.json");
    for (const auto& [text, id] : added.items()) add_token(definition, text, id.get<int32_t>(), false);
  }
  static const Regex known_class("^((Bert|DistilBert|Electra)Tokenizer|PreTrainedTokenizer|TokenizersBackend)(Fast)?$");
  const Json name = settings.value("tokenizer_class", Json());
  if (name.is_string() && !known_class.matches(name.get<std::string>())) {
    refuse(model, "the tokenizer class " + to_text(name));
  }
  apply_settings(settings, definition);
  return definition;
}

}  // namespace

WordPiece load_wordpiece(const std::string& model, PretrainedStore& pretrained) {
  try {
    return WordPiece(read_definition(model, pretrained));
  } catch (const Json::exception& error) {
    throw Error(Diagnostic(Code::invalid_pretrained, std::format("the tokenizer files of `{}` are malformed", model))
                    .with_note(error.what()));
  }
}

}  // namespace trainer
