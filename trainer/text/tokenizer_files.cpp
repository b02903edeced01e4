// Reads a tokenizer from the files that `transformers` saves.

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/json_codec.h"
#include "trainer/base/wording.h"
#include "trainer/text/pretrained_tokenizer.h"
#include "trainer/text/sentencepiece_file.h"
#include "trainer/text/tokenizer_classes.h"
#include "trainer/text/tokenizer_stages.h"

namespace trainer {
namespace {

std::vector<std::string> lines_in(const PretrainedFile& file) {
  std::vector<std::string> lines = split(file.content.view(), '\n');
  if (lines.back().empty()) lines.pop_back();
  for (std::string& line : lines) {
    if (line.ends_with('\r')) line.pop_back();
  }
  return lines;
}

class TokenizerFiles {
 public:
  TokenizerFiles(const std::string& model, PretrainedStore& pretrained, const TokenizerChanges& changes)
      : name_(model), pretrained_(pretrained), settings_(json_or_empty("special_tokens_map.json")) {
    // These settings take precedence over those of `tokenizer.json`, as in `transformers`.
    settings_.update(json_or_empty("tokenizer_config.json"));
    if (changes.do_lower_case) settings_["do_lower_case"] = *changes.do_lower_case;
    if (changes.add_prefix_space) settings_["add_prefix_space"] = *changes.add_prefix_space;
    const auto file = pretrained.find(model, "tokenizer.json");
    json_ = file ? file->json() : from_older_files();
    // Old files leave out the model's type.
    Json& pieces = json_.at("model");
    const char* guess = pieces.at("vocab").is_array() ? "Unigram" : "WordPiece";
    family_ = pieces["type"] = pieces.value("type", pieces.contains("merges") ? "BPE" : guess);
    if (family_ != "WordPiece" && family_ != "BPE" && family_ != "Unigram") refuse("the model `" + family_ + "`");
    read_vocabulary();
    class_ = class_name(file.has_value());
    apply_tokenizer_class(class_, settings_, json_);
    check_changes(changes);
  }

  PretrainedTokenizer::Definition read() && {
    const std::optional<int32_t> unk_id = read_added_tokens();
    read_template();
    definition_.model = join_stages(read_normalizer(json_["normalizer"]), read_pre_tokenizer(json_["pre_tokenizer"]),
                                    read_model(unk_id));
    return std::move(definition_);
  }

 private:
  [[noreturn]] static void refuse(const std::string& what) { throw UnsupportedStage(what); }

  [[nodiscard]] Json json_or_empty(const char* file) const {
    const auto found = pretrained_.find(name_, file);
    return found ? found->json() : Json::object();
  }

  /// Builds the equivalent of `tokenizer.json`.
  [[nodiscard]] Json from_older_files() {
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
      auto model = pretrained_.find(name_, "spm.model");
      if (!model) model = pretrained_.find(name_, "spiece.model");
      json = read_sentencepiece_file(model ? *model : pretrained_.get(name_, "tokenizer.json"));
      is_sentencepiece_ = true;
    }
    const Json added = settings_.contains("added_tokens_decoder") ? Json::object() : json_or_empty("added_tokens.json");
    for (const auto& [text, id] : added.items()) json["added_tokens"].push_back({{"content", text}, {"id", id}});
    return json;
  }

  /// The `tokenizer_class` without its suffix. If the settings have none, it is inferred from the vocabulary and the
  /// `model_type`.
  [[nodiscard]] std::string class_name(bool has_stages) const {
    static const Regex named("(?s)^(.*?)(?:Tokenizer(?:Fast)?)?$");
    static const Regex without_stages("^(Bert|DistilBert|Electra|MPNet|Roberta|PreTrained|TokenizersBackend|)$");
    const Json given = settings_.value("tokenizer_class", Json());
    std::string name = given.is_string() ? named.captures(given.get<std::string>()).at(1) : "";
    if (name.empty() && family_ == "Unigram") {
      const Json type = ids_.contains("[CLS]") ? json_or_empty("config.json").value("model_type", Json()) : Json();
      name = type == "albert" ? "Albert" : "XLMRoberta";
      if (type == "deberta-v2") name = "DebertaV2";
    }
    if (name.empty() && family_ == "WordPiece" && !ids_.contains("[CLS]") && ids_.contains("<s>")) name = "MPNet";
    if (!has_stages && (is_sentencepiece_ ? name != "DebertaV2" && name != "Albert" : !without_stages.matches(name))) {
      refuse(fmt::format("the tokenizer class `{}Tokenizer` without a `tokenizer.json`", name));
    }
    return name;
  }

  void check_changes(const TokenizerChanges& changes) {
    const bool has_own_stages = class_ == "DebertaV2" || class_ == "Albert";
    if (changes.do_lower_case == true && !has_own_stages &&
        find_step(json_["normalizer"], "BertNormalizer") == nullptr) {
      refuse("`do_lower_case` with " + family_);
    }
    if (changes.add_prefix_space && !has_own_stages && find_step(json_["pre_tokenizer"], "ByteLevel") == nullptr) {
      refuse("`add_prefix_space` with " + family_);
    }
    require_value(settings_, "do_basic_tokenize", true);
  }

  /// Refuses a value of `key` that is neither null nor `expected`.
  static void require_value(const Json& block, const char* key, const Json& expected) {
    const Json value = block.value(key, Json());
    if (!value.is_null() && value != expected) refuse(fmt::format("`{}: {}`", key, to_text(value)));
  }

  /// Returns `id`.
  int32_t set_piece(const std::string& text, int64_t id) {
    constexpr int64_t kLargestId = 1 << 22;  // Four times the largest known vocabulary.
    if (id < 0 || id > kLargestId) {
      throw Error(Code::invalid_pretrained, fmt::format("the token `{}` has the id {}", text, id));
    }
    const auto index = static_cast<size_t>(id);
    if (index >= definition_.pieces.size()) definition_.pieces.resize(index + 1);
    definition_.pieces[index] = text;
    return static_cast<int32_t>(id);
  }

  void read_vocabulary() {
    const Json& vocabulary = json_.at("model").at("vocab");
    for (int32_t index = 0; const auto& [key, value] : vocabulary.items()) {
      const std::string text = vocabulary.is_array() ? value.at(0).get<std::string>() : key;
      ids_[text] = set_piece(text, vocabulary.is_array() ? index++ : integer_of(value));
    }
  }

  /// `token` is a text, or an object with `content` and flags. The first definition of a text wins.
  int32_t add_token(const Json& token, std::optional<int64_t> id, bool special) {
    const Json fields = token.is_string() ? Json{{"content", token}} : token;
    const std::string text = fields.at("content");
    const auto known = std::ranges::find(definition_.added, text, &PretrainedTokenizer::AddedToken::text);
    if (known != definition_.added.end()) return known->id;
    if (fields.value("single_word", false)) refuse(fmt::format("`single_word` for the added token `{}`", text));
    if (!id && !ids_.contains(text) && is_sentencepiece_) id = std::ssize(definition_.pieces);
    if (!id && !ids_.contains(text)) {
      throw Error(Code::invalid_pretrained, fmt::format("the special token `{}` is not in the vocabulary", text));
    }
    const int32_t final_id = set_piece(text, id ? *id : ids_.at(text));
    definition_.added.push_back({text, final_id, fields.value("normalized", !special), fields.value("lstrip", false),
                                 fields.value("rstrip", false)});
    return final_id;
  }

  /// Returns the unknown token's id, if there is one.
  std::optional<int32_t> read_added_tokens() {
    for (const Json& token : json_.value("added_tokens", Json::array())) {
      add_token(token, integer_of(token.at("id")), token.value("special", false));
    }
    const Json decoder = settings_.value("added_tokens_decoder", Json::object());
    for (const auto& [id, token] : decoder.items()) {
      add_token(token, integer_of(parse_json(id)), token.value("special", false));
    }
    const std::optional<int32_t> unk_id = special_token("unk_token", family_ == "WordPiece");
    for (const char* key : {"cls_token", "sep_token", "pad_token", "mask_token"}) special_token(key, is_sentencepiece_);
    for (const Json& token : settings_.value("additional_special_tokens", Json())) add_token(token, std::nullopt, true);
    return unk_id;
  }

  /// Adds the special token `key`. If the settings do not name it, the class's default is used, but only if it is
  /// `needed` or in the vocabulary.
  std::optional<int32_t> special_token(const char* key, bool needed) {
    if (!settings_.value(key, Json()).is_null()) return add_token(settings_.at(key), std::nullopt, true);
    const std::string default_token = usual_special_tokens(class_, family_ == "WordPiece").at(key);
    return needed || ids_.contains(default_token) ? std::optional(add_token(default_token, std::nullopt, true))
                                                  : std::nullopt;
  }

  void read_template() {
    Json& stage = json_["post_processor"];
    const bool uses_class_template =
        stage.is_null() || class_ == "DebertaV2" || class_ == "Albert" || class_ == "MPNet";
    if (const Json* found = uses_class_template ? nullptr : find_step(stage, "TemplateProcessing")) {
      read_template(*found);
      return;
    }
    definition_.cls_id = special_token("cls_token", true).value();
    definition_.sep_id = special_token("sep_token", true).value();
    if (uses_class_template) {
      definition_.bert_style =
          class_ != "MPNet" && (family_ == "WordPiece" || class_ == "DebertaV2" || class_ == "Albert");
      if (class_ == "MPNet") definition_.has_types = true;
      return;
    }
    definition_.bert_style = find_step(stage, "BertProcessing") != nullptr;
    if (!definition_.bert_style && find_step(stage, "RobertaProcessing") == nullptr) {
      refuse(fmt::format("the post_processor `{}`", stage.at("type").get<std::string>()));
    }
  }

  /// Supports `CLS $A SEP` for one text, and `CLS $A SEP $B SEP` or `CLS $A SEP SEP $B SEP` for a pair.
  void read_template(const Json& step) {
    const auto spelling = [](const Json& items) {
      std::vector<std::string> ids;
      for (const Json& item : items) {
        const bool is_text = item.contains("Sequence");
        ids.push_back((is_text ? "$" : "") + item.at(is_text ? "Sequence" : "SpecialToken").value("id", ""));
      }
      return ids;
    };
    const std::vector<std::string> single = spelling(step.at("single"));
    std::vector<std::string> pair = spelling(step.at("pair"));
    definition_.bert_style = pair.size() == 5;
    if (pair.size() == 6 && pair[2] == pair[3]) pair.erase(pair.begin() + 3);
    if (single.size() != 3 || pair != std::vector<std::string>{single[0], "$A", single[2], "$B", single[2]}) {
      refuse(fmt::format("the template `{}`", join(spelling(step.at("pair")), " ")));
    }
    definition_.has_types = step.at("pair").back().front().at("type_id") == 1;
    const auto id_of = [&](const std::string& name) {
      return add_token(name, integer_of(step.at("special_tokens").at(name).at("ids").at(0)), true);
    };
    definition_.cls_id = id_of(single[0]);
    definition_.sep_id = id_of(single[2]);
  }

  WordModel read_model(std::optional<int32_t> unk_id) {
    const Json& model = json_.at("model");
    const auto text_at = [&](const char* key, const char* fallback) {
      return model.value(key, Json()).is_null() ? fallback : model.at(key).get<std::string>();
    };
    if (family_ == "WordPiece") {
      const int64_t longest_word = integer_of(model.value("max_input_chars_per_word", Json(100)));
      if (longest_word < 0) refuse("a negative `max_input_chars_per_word`");
      return wordpiece_model(std::move(ids_), unk_id.value(), text_at("continuing_subword_prefix", "##"),
                             static_cast<size_t>(longest_word));
    }
    UnknownCharacters unknown{.are_fused = model.value("fuse_unk", false)};
    for (int byte = 0; byte < 256 && model.value("byte_fallback", false); ++byte) {
      const auto found = ids_.find(fmt::format("<0x{:02X}>", byte));
      if (found == ids_.end()) refuse("`byte_fallback` without a piece for each byte");
      unknown.byte_ids.push_back(found->second);
    }
    if (family_ == "Unigram") {
      std::vector<double> scores;
      for (const Json& entry : model.at("vocab")) scores.push_back(entry.at(1));
      const int64_t id = integer_of(model.at("unk_id"));
      if (id < 0 || id >= std::ssize(scores)) refuse("an `unk_id` outside its vocabulary");
      unknown.id = static_cast<int32_t>(id);
      return unigram_model(std::move(ids_), std::move(scores), unknown);
    }
    require_value(model, "dropout", 0);
    if (const auto found = ids_.find(text_at("unk_token", "")); found != ids_.end()) unknown.id = found->second;
    Merges merges;
    for (const Json& merge : model.at("merges")) {
      merges.push_back(merge.is_string() ? Json(split(merge.get<std::string>(), ' ')) : merge);
    }
    return bpe_model(std::move(ids_), merges,
                     {unknown, text_at("continuing_subword_prefix", ""), text_at("end_of_word_suffix", ""),
                      model.value("ignore_merges", false)});
  }

  std::string name_;
  PretrainedStore& pretrained_;
  Json settings_;
  Json json_;
  std::string family_;
  std::string class_;
  bool is_sentencepiece_ = false;  ///< If so, special tokens that are not in the model get the next free ids.
  PieceIds ids_;                   ///< Without the added tokens.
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
  } catch (const UnsupportedStage& what) {
    throw Error(Code::invalid_pretrained,
                fmt::format("the tokenizer of `{}` uses {}, which is not supported", model, what.what()));
  } catch (const Json::exception& error) {
    throw Error(Diagnostic(Code::invalid_pretrained, fmt::format("the tokenizer files of `{}` are malformed", model))
                    .with_note(error.what()));
  }
}

}  // namespace trainer
