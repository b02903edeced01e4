#include "trainer/inference/pretrained_archive.h"

#include <fmt/format.h>

#include "trainer/data/transformer_indexer.h"
#include "trainer/experiment/saved_model.h"
#include "trainer/models/tagger.h"
#include "trainer/transformers/pretrained_head.h"

namespace trainer {
namespace {

Json classifier_config(const std::string& model, int64_t max_length, const std::string& input, ProblemType type) {
  const Json indexer = {{"type", "pretrained_transformer"}, {"model_name", model}};
  Json tokenizer = indexer;
  tokenizer["max_length"] = max_length;
  const bool is_json = Path(input).filename().string().find(".json") != std::string::npos;
  return {{"dataset_reader",
           {{"type", is_json ? "text_classification_json" : "text_classification_csv"},
            {"problem_type", name_of(type)},
            {"tokenizer", tokenizer},
            {"token_indexers", {{"tokens", indexer}}}}},
          {"model", {{"type", "pretrained_classifier"}, {"model_name", model}}}};
}

Json tagger_config(const std::string& model, int64_t max_length, const std::vector<std::string>& tags) {
  const Json indexer = {
      {"type", "pretrained_transformer_mismatched"}, {"model_name", model}, {"max_length", max_length}};
  Json config = {{"dataset_reader", {{"type", "conll"}, {"token_indexers", {{"tokens", indexer}}}}},
                 {"model", {{"type", "pretrained_tagger"}, {"model_name", model}}}};
  if (const auto scheme = scheme_of_tags(tags)) config["model"]["label_encoding"] = scheme->name();
  return config;
}

PretrainedSettings settings_of(const std::string& model, PretrainedStore& store) {
  try {
    return PretrainedSettings(store.get(model, "config.json"));
  } catch (Error& error) {
    if (!file_exists(model)) {
      error.diagnostics().front().with_note(fmt::format("`{}` is not a local file or folder either", model));
    }
    throw;
  }
}

}  // namespace

bool names_pretrained_model(const std::string& location) {
  const Path path = location;
  if (!file_exists(path)) {
    return is_hub_name(location) && path.extension() != ".gz" &&
           !(path.has_parent_path() && file_exists(path.parent_path()));
  }
  const auto has = [&](const std::string& file) {
    return file_exists(path / file) || file_exists(path / (file + ".index.json"));
  };
  return is_directory(path) && !has(kArchiveName) && (has("model.safetensors") || has("pytorch_model.bin"));
}

Archive archive_of_pretrained(const std::string& model, const std::string& input, Reporter& reporter) {
  PretrainedStore store(reporter);
  const PretrainedSettings settings = settings_of(model, store);
  if (!has_head(settings, kSequenceHead) && !has_head(settings, kTokenHead)) {
    throw Error(
        Diagnostic(Code::invalid_pretrained, fmt::format("`{}` has no head that classifies texts or tokens", model))
            .with_note("its `architectures` is " + to_text(settings.get("architectures", nullptr)))
            .with_help("train one with the model `pretrained_classifier` or `pretrained_tagger`"));
  }
  const int64_t max_length = longest_input_of(model, store);
  Json config = has_head(settings, kTokenHead) ? tagger_config(model, max_length, labels_in(settings))
                                               : classifier_config(model, max_length, input, problem_type_in(settings));
  config["data_loader"] = {{"batch_size", kDefaultInferenceBatchSize}};
  return {.config = config, .vocabulary = Vocabulary().to_files(), .weights = {}, .weights_name = {}, .is_ours = false};
}

}  // namespace trainer
