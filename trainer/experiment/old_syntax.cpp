#include "trainer/experiment/old_syntax.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

namespace trainer {
namespace {

struct OldForm {
  Code code;
  std::string name;
  std::string help;
  std::vector<Place> explains = {};  ///< Other places whose errors follow from it.
};

std::string written(const Place& place, const Json& value) {
  return fmt::format("write `{}: {}`", place.key(), to_text(value));
}

/// `[["tokens", "num_tokens"]]` becomes `["tokens"]`.
Json sorting_fields(const Json& keys) {
  Json fields = Json::array();
  for (const Json& key : keys) fields.push_back(key.is_array() && !key.empty() ? key.front() : key);
  return fields;
}

OldForm old_iterator(const Place& place, const Json& block) {
  Json loader = {{"batch_size", block.value("batch_size", Json(32))}, {"shuffle", place.key() == "iterator"}};
  if (block.value("type", Json("bucket")) == "bucket") {
    Json sampler = {{"type", "bucket"}, {"batch_size", loader.at("batch_size")}};
    if (block.contains("sorting_keys")) sampler["sorting_keys"] = sorting_fields(block.at("sorting_keys"));
    if (block.contains("padding_noise")) sampler["padding_noise"] = block.at("padding_noise");
    loader = {{"batch_sampler", sampler}};
  }
  const Place successor = place.parent() / (place.key() == "iterator" ? "data_loader" : "validation_data_loader");
  return {Code::unknown_key, "`" + place.key() + "`", written(successor, loader), {successor}};
}

OldForm old_bert(const Place& place, const Json& block) {
  const Json successor = {{"type", "pretrained_transformer_mismatched"},
                          {"model_name", block.value("pretrained_model", Json("bert-base-uncased"))}};
  return {Code::unknown_type, "`bert-pretrained`",
          written(place, successor) + "; the indexer and the embedder need the same key and model"};
}

std::optional<OldForm> old_tokenizer(const Place& place, const Json& block) {
  if (!block.contains("word_splitter") && block.value("type", Json()) != "word") return std::nullopt;
  const Json splitter = block.value("word_splitter", Json());
  Json successor = splitter.is_object() ? splitter : Json{{"type", splitter}};
  const Json type = successor.value("type", Json());
  if (type.is_null() || type == "simple") successor["type"] = "spacy";
  if (type == "just_spaces") successor["type"] = "whitespace";
  if (type == "bert-basic") successor = {{"type", "spacy"}};
  const Code code = block.contains("type") ? Code::unknown_type : Code::unknown_key;
  return OldForm{code, "a tokenizer around a `word_splitter`", written(place, successor)};
}

std::optional<OldForm> old_block(const Place& place, const Json& block) {
  const std::string key = place.key();
  if (place.path() == "iterator" || place.path() == "validation_iterator") return old_iterator(place, block);
  if (block.value("type", Json()) == "bert-pretrained") return old_bert(place, block);
  if (key.ends_with("tokenizer")) return old_tokenizer(place, block);
  const auto is_embedder = [](const Json& item) { return item.is_object() && item.contains("type"); };
  if (key.ends_with("embedder") && !block.contains("token_embedders") && std::ranges::any_of(block, is_embedder) &&
      block.value("type", Json("basic")) == "basic") {
    Json embedders = Json::object();
    for (const auto& [name, item] : block.items()) {
      if (is_embedder(item)) embedders[name] = "...";
    }
    return OldForm{Code::unknown_key, "an embedder without `token_embedders`",
                   written(place, {{"token_embedders", embedders}})};
  }
  return std::nullopt;
}

std::optional<OldForm> old_list(const Place& place, const Json& list) {
  const std::string key = place.key();
  if (key == "initializer" || key == "regularizer") {
    Json rules = Json::object();
    for (const Json& rule : list) {
      const bool prevents = rule.is_array() && rule.size() == 2 && rule[1] == "prevent";
      rules[prevents ? "prevent_regexes" : "regexes"].push_back(prevents ? rule[0] : rule);
    }
    return OldForm{Code::wrong_type, fmt::format("a list as `{}`", key), written(place, rules)};
  }
  if (key == "sorting_keys" && sorting_fields(list) != list) {
    return OldForm{Code::wrong_type, "a pair in `sorting_keys`", written(place, sorting_fields(list))};
  }
  if (place.path() == "trainer.cuda_device") {
    return OldForm{Code::wrong_type, "a list as `cuda_device`",
                   written(place.root() / "distributed", {{"cuda_devices", list}}) + " at the top level"};
  }
  return std::nullopt;
}

std::optional<OldForm> old_form_at(const Place& place, const Json& value) {
  if (place.key() == "allow_unmatched_keys" || place.key() == "embedder_to_indexer_map") {
    return OldForm{Code::unknown_key, "`" + place.key() + "`", "remove it; each embedder has its indexer's key"};
  }
  if (value.is_object()) return old_block(place, value);
  return value.is_array() ? old_list(place, value) : std::nullopt;
}

/// Removes the errors at or below `place`, and returns whether there were any.
bool drop_errors_in(const Place& place, std::vector<Diagnostic>& findings) {
  return std::erase_if(findings, [inside = place.path() + "."](const Diagnostic& finding) {
           return finding.severity == Severity::error && (finding.config_path + ".").starts_with(inside);
         }) > 0;
}

/// The content of an old form may not have been checked, so a nested old form is reported even if it caused no error.
void find_old_forms(const Place& place, const Json& value, bool in_old_form, std::vector<Diagnostic>& findings,
                    std::vector<Diagnostic>& found) {
  const std::optional<OldForm> form = old_form_at(place, value);
  if (form && (drop_errors_in(place, findings) || in_old_form)) {
    in_old_form = true;
    for (const Place& other : form->explains) {
      if (!other.given()) drop_errors_in(other, findings);
    }
    found.push_back(place.diagnose(form->code, form->name + " is AllenNLP 0.x's syntax").with_help(form->help));
    if (!form->explains.empty()) return;
  }
  if (!value.is_object()) return;
  for (const auto& [key, item] : value.items()) find_old_forms(place / key, item, in_old_form, findings, found);
}

}  // namespace

void explain_old_syntax(const Config& config) {
  if (!has_errors(config.findings())) return;
  std::vector<Diagnostic> found;
  // An `iterator` marks the entire config as old, including blocks whose errors an unknown type has hidden.
  find_old_forms(config.root(), config.value(), config.value().contains("iterator"), config.findings(), found);
  std::ranges::move(found, std::back_inserter(config.findings()));
}

}  // namespace trainer
