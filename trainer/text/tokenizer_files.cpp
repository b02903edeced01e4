// Reads a tokenizer from the files that `transformers` saves.

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"
#include "trainer/text/pretrained_tokenizer.h"

namespace trainer {
namespace {

std::string decode_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  size_t bits = 0;
  for (size_t held = 0; const char digit : text.substr(0, text.find_first_not_of(kDigits))) {
    bits = (bits << 6U) | kDigits.find(digit);
    held += 6;
    if (held >= 8) bytes += static_cast<char>(bits >> (held -= 8));
  }
  return bytes;
}

std::vector<std::string> lines_in(const PretrainedFile& file) {
  std::vector<std::string> lines = split(file.content.view(), '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  return lines;
}

/// The steps of a normalizer or pre-tokenizer.
std::vector<Json> steps_of(const Json& block) {
  if (block.is_null()) return {};
  if (block.at("type") != "Sequence") return {block};
  return block.at(block.contains("normalizers") ? "normalizers" : "pretokenizers");
}

class TokenizerFiles {
 public:
  TokenizerFiles(const std::string& model, PretrainedStore& pretrained, const TokenizerChanges& changes)
      : name_(model), pretrained_(pretrained), settings_(json_or_empty("special_tokens_map.json")) {
    // The settings win over those of `tokenizer.json`, as in `transformers`.
    settings_.update(json_or_empty("tokenizer_config.json"));
    if (changes.do_lower_case) settings_["do_lower_case"] = *changes.do_lower_case;
    if (changes.add_prefix_space) settings_["add_prefix_space"] = *changes.add_prefix_space;
    const auto file = pretrained.find(model, "tokenizer.json");
    json_ = file ? file->json() : from_older_files();
    // Old files leave out the model's type.
    const Json& pieces = json_.at("model");
    const char* guess = pieces.at("vocab").is_array() ? "Unigram" : "WordPiece";
    family_ = pieces.value("type", pieces.contains("merges") ? "BPE" : guess);
    if (changes.do_lower_case == true && family_ != "WordPiece") refuse("`do_lower_case` with " + family_);
    if (changes.add_prefix_space && family_ != "BPE") refuse("`add_prefix_space` with " + family_);
  }

  PretrainedTokenizer::Definition read() && {
    if (family_ != "WordPiece" && family_ != "BPE" && family_ != "Unigram") refuse("the model `" + family_ + "`");
    definition_.bert_style = family_ == "WordPiece";
    read_vocabulary();
    const int32_t unk_id = read_added_tokens();
    if (family_ == "WordPiece") definition_.model = make_piece_model(wordpiece(unk_id));
    if (family_ == "BPE") definition_.model = make_piece_model(byte_pairs());
    if (family_ == "Unigram") definition_.model = make_piece_model(unigram());
    check_class_and_template();
    return std::move(definition_);
  }

 private:
  [[noreturn]] void refuse(const std::string& what) const {
    throw Error(Diagnostic(Code::invalid_pretrained,
                           fmt::format("the tokenizer of `{}` uses {}, which is not supported", name_, what))
                    .with_note("supported are BERT's WordPiece, RoBERTa's byte-level BPE and XLM-RoBERTa's Unigram"));
  }

  [[nodiscard]] Json json_or_empty(const char* file) const {
    const auto found = pretrained_.find(name_, file);
    return found ? found->json() : Json::object();
  }

  /// Builds the equivalent of `tokenizer.json` from `vocab.txt`, or from `vocab.json` and `merges.txt`.
  [[nodiscard]] Json from_older_files() const {
    Json json;
    if (const auto merges = pretrained_.find(name_, "merges.txt")) {
      std::vector<std::string> lines = lines_in(*merges);
      if (!lines.empty() && lines.front().starts_with("#version")) lines.erase(lines.begin());
      json["model"] = {{"vocab", pretrained_.get(name_, "vocab.json").json()}, {"merges", lines}};
      json["pre_tokenizer"] = {{"type", "ByteLevel"}};
    } else if (const auto words = pretrained_.find(name_, "vocab.txt")) {
      Json& vocabulary = json["model"]["vocab"] = Json::object();
      for (int32_t id = 0; const std::string& piece : lines_in(*words)) vocabulary[piece] = id++;
      json["normalizer"] = {{"type", "BertNormalizer"}};
      json["pre_tokenizer"] = {{"type", "BertPreTokenizer"}};
    } else {
      std::ignore = pretrained_.get(name_, "tokenizer.json");
    }
    const Json added = settings_.contains("added_tokens_decoder") ? Json::object() : json_or_empty("added_tokens.json");
    for (const auto& [text, id] : added.items()) json["added_tokens"].push_back({{"content", text}, {"id", id}});
    return json;
  }

  /// The steps of `part`, which must have the `needed` types, and may have `harmless` ones between them.
  std::vector<Json> require(const char* part,
                            const std::vector<std::string>& needed,  // NOLINT(modernize-use-nodiscard)
                            const std::function<bool(const Json&)>& harmless = {}) const {
    std::vector<Json> steps = steps_of(json_.value(part, Json()));
    if (harmless) std::erase_if(steps, harmless);
    std::vector<std::string> types;
    for (const Json& step : steps) types.push_back(step.at("type"));
    if (types != needed) refuse(fmt::format("the {} {}", part, types.empty() ? "`none`" : quote_all(types)));
    return steps;
  }

  /// Refuses a value of `key` that is neither null nor `expected`.
  void require_value(const Json& block, const char* key, const Json& expected) const {
    const Json value = block.value(key, Json());
    if (!value.is_null() && value != expected) refuse(fmt::format("`{}: {}`", key, to_text(value)));
  }

  void set_piece(const std::string& text, int32_t id) {
    constexpr int32_t kLargestId = 1 << 24;
    if (id < 0 || id > kLargestId) {
      throw Error(Code::invalid_pretrained, fmt::format("the token `{}` has the id {}", text, id));
    }
    const auto index = static_cast<size_t>(id);
    if (index >= definition_.pieces.size()) definition_.pieces.resize(index + 1);
    definition_.pieces[index] = text;
  }

  void read_vocabulary() {
    const Json& vocabulary = json_.at("model").at("vocab");
    for (int32_t index = 0; const auto& [key, value] : vocabulary.items()) {
      const std::string text = vocabulary.is_array() ? value.at(0).get<std::string>() : key;
      set_piece(text, ids_[text] = vocabulary.is_array() ? index++ : value.get<int32_t>());
    }
  }

  /// `token` is a text, or an object with `content` and flags. The first definition of a text wins.
  int32_t add_token(const Json& token, std::optional<int32_t> id, bool special) {
    const Json fields = token.is_string() ? Json{{"content", token}} : token;
    const std::string text = fields.at("content");
    const auto known = std::ranges::find(definition_.added, text, &PretrainedTokenizer::AddedToken::text);
    if (known != definition_.added.end()) return known->id;
    if (fields.value("single_word", false)) refuse(fmt::format("`single_word` for the added token `{}`", text));
    if (!id && !ids_.contains(text)) {
      throw Error(Code::invalid_pretrained, fmt::format("the special token `{}` is not in the vocabulary", text));
    }
    const int32_t final_id = id ? *id : ids_.at(text);
    set_piece(text, final_id);
    definition_.added.push_back({text, final_id, fields.value("normalized", !special), fields.value("lstrip", false),
                                 fields.value("rstrip", false)});
    return final_id;
  }

  /// Returns the unknown token's id.
  int32_t read_added_tokens() {
    for (const Json& token : json_.value("added_tokens", Json::array())) {
      add_token(token, token.at("id").get<int32_t>(), token.value("special", false));
    }
    const Json decoder = settings_.value("added_tokens_decoder", Json::object());
    for (const auto& [id, token] : decoder.items()) {
      add_token(token, parse_json(id).get<int32_t>(), token.value("special", false));
    }
    const auto special = [&](const char* key, const char* bert, const char* roberta, bool needed) {
      const char* usual = definition_.bert_style ? bert : roberta;
      if (!needed && settings_.value(key, Json()).is_null() && !ids_.contains(usual)) return 0;
      return add_token(settings_.value(key, Json()).is_null() ? Json(usual) : settings_.at(key), std::nullopt, true);
    };
    const int32_t unk_id = special("unk_token", "[UNK]", "<unk>", definition_.bert_style);
    definition_.cls_id = special("cls_token", "[CLS]", "<s>", true);
    definition_.sep_id = special("sep_token", "[SEP]", "</s>", true);
    special("pad_token", "[PAD]", "<pad>", false);
    special("mask_token", "[MASK]", "<mask>", false);
    for (const Json& token : settings_.value("additional_special_tokens", Json())) add_token(token, std::nullopt, true);
    return unk_id;
  }

  void check_class_and_template() const {
    static const Regex known(
        "^((Bert|DistilBert|Electra|Roberta|XLMRoberta|PreTrained)Tokenizer|TokenizersBackend)(Fast)?$");
    const Json name = settings_.value("tokenizer_class", Json());
    if (name.is_string() && !known.matches(name.get<std::string>())) refuse("the tokenizer class " + to_text(name));

    const Json post = json_.value("post_processor", Json());
    if (post.is_null() || post.at("type") == (definition_.bert_style ? "BertProcessing" : "RobertaProcessing")) return;
    const bool usual = post.at("type") == "TemplateProcessing" && post.at("single").size() == 3 &&
                       post.at("pair").size() == (definition_.bert_style ? 5 : 6);
    if (!usual) refuse(fmt::format("an unusual post_processor `{}`", post.at("type").get<std::string>()));
  }

  WordPieceDefinition wordpiece(int32_t unk_id) {
    const Json normalizer = require("normalizer", {"BertNormalizer"}).front();
    require("pre_tokenizer", {"BertPreTokenizer"});
    require_value(settings_, "do_basic_tokenize", true);
    const Json& model = json_.at("model");
    WordPieceDefinition result{std::move(ids_), unk_id};
    result.continuation = model.value("continuing_subword_prefix", result.continuation);
    result.longest_word = model.value("max_input_chars_per_word", result.longest_word);
    result.clean_text = normalizer.value("clean_text", true);
    result.split_ideographs = settings_.value("tokenize_chinese_chars", normalizer.value("handle_chinese_chars", true));
    result.lowercase = settings_.value("do_lower_case", normalizer.value("lowercase", true));
    Json strip = settings_.value("strip_accents", Json());
    if (strip.is_null() && !settings_.contains("do_lower_case")) strip = normalizer.value("strip_accents", Json());
    result.strip_accents = strip.is_null() ? result.lowercase : strip.get<bool>();
    return result;
  }

  BytePairDefinition byte_pairs() {
    require("normalizer", {});
    const Json bytes = require("pre_tokenizer", {"ByteLevel"}).front();
    require_value(bytes, "use_regex", true);
    const Json& model = json_.at("model");
    for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) require_value(model, key, "");
    for (const char* key : {"byte_fallback", "ignore_merges"}) require_value(model, key, false);
    require_value(model, "dropout", 0);
    BytePairDefinition result{
        std::move(ids_), {}, settings_.value("add_prefix_space", bytes.value("add_prefix_space", false))};
    for (const Json& merge : model.at("merges")) {
      result.merges.push_back(merge.is_string() ? Json(split(merge.get<std::string>(), ' ')) : merge);
    }
    return result;
  }

  UnigramDefinition unigram() {
    // Steps that change only white space can be ignored, because the text is split at white space afterwards.
    const auto only_spaces = [](const Json& step) {
      return step.at("type") == "Strip" || step.at("type") == "WhitespaceSplit" ||
             (step.at("type") == "Replace" && step.at("pattern").value("Regex", "") == " {2,}");
    };
    const Json words = require("pre_tokenizer", {"Metaspace"}, only_spaces).front();
    require_value(words, "replacement", "▁");
    require_value(words, "add_prefix_space", true);
    require_value(words, "prepend_scheme", "always");
    require_value(settings_, "add_prefix_space", true);
    const Json& model = json_.at("model");
    require_value(model, "byte_fallback", false);
    UnigramDefinition result{std::move(ids_), {}, model.at("unk_id"), {}};
    for (const Json& entry : model.at("vocab")) result.scores.push_back(entry.at(1));
    if (result.unk_id < 0 || result.unk_id >= std::ssize(result.scores)) refuse("an `unk_id` outside its vocabulary");
    if (!json_.value("normalizer", Json()).is_null()) {
      const Json map = require("normalizer", {"Precompiled"}, only_spaces).front();
      result.character_map = decode_base64(map.at("precompiled_charsmap").get<std::string>());
    }
    return result;
  }

  std::string name_;
  PretrainedStore& pretrained_;
  Json settings_;
  Json json_;
  std::string family_;
  PieceIds ids_;  ///< Without the added tokens.
  PretrainedTokenizer::Definition definition_;
};

}  // namespace

std::shared_ptr<const PretrainedTokenizer> load_tokenizer(const std::string& model, PretrainedStore& pretrained,
                                                          const TokenizerChanges& changes) {
  const auto mark = [](std::optional<bool> change) { return change ? static_cast<int>(*change) : -1; };
  const std::string key =
      fmt::format("tokenizer {} {} {}", mark(changes.do_lower_case), mark(changes.add_prefix_space), model);
  try {
    return pretrained.parsed(key,
                             [&] { return PretrainedTokenizer(TokenizerFiles(model, pretrained, changes).read()); });
  } catch (const Json::exception& error) {
    throw Error(Diagnostic(Code::invalid_pretrained, fmt::format("the tokenizer files of `{}` are malformed", model))
                    .with_note(error.what()));
  }
}

}  // namespace trainer
