#include "trainer/inference/export.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/experiment/saved_model.h"
#include "trainer/transformers/transformer_embedder.h"
#include "trainer/weights/safetensors.h"

namespace trainer {
namespace {

/// A class of `transformers`, and the names that it has for our layers outside the transformer.
struct HubHead {
  std::string class_suffix = "Model";
  std::map<std::string, std::string> layers = {};
  std::string limitation = {};  ///< Why no such class fits, or empty.
};

Json block_at(const Json& block, const char* key) { return block.is_object() ? block.value(key, Json()) : Json(); }

Json type_of(const Json& block) { return block.is_object() ? block_at(block, "type") : block; }

/// `embedder` is the block of the model's only token embedder, or null.
std::string limitation_of(const Json& model, const Json& embedder, bool distilled) {
  const Json type = type_of(model);
  if (type == "transformer_mc") return distilled ? "DistilBERT's head there has a ReLU in place of the tanh" : "";
  if (type != "basic_classifier" && type != "simple_tagger") return "it has no model like " + to_text(type);
  if (embedder.is_null()) return "the model has several token embedders";
  if (block_at(embedder, "last_layer_only") == false) return "the model mixes the transformer's layers";
  for (const char* key : {"encoder", "seq2seq_encoder", "feedforward"}) {
    const Json block = block_at(model, key);
    if (!block.is_null() && type_of(block) != "pass_through") return fmt::format("the model has `{}`", key);
  }
  if (type == "simple_tagger") {
    return block_at(embedder, "sub_token_mode") == "first" ? "" : "`sub_token_mode` is not 'first'";
  }
  if (type_of(embedder) != "pretrained_transformer") return "the embedder is not `pretrained_transformer`";
  if (type_of(block_at(model, "seq2vec_encoder")) != "bert_pooler") return "`seq2vec_encoder` is not `bert_pooler`";
  return distilled ? "DistilBERT's head there has a ReLU in place of the tanh" : "";
}

/// `family` is the prefix of the transformer's parameter names in a model with a head.
HubHead head_for(const Json& model, const std::string& family) {
  const Json embedders = block_at(block_at(model, "text_field_embedder"), "token_embedders");
  const std::string limitation =
      limitation_of(model, embedders.size() == 1 ? embedders.front() : Json(), family == "distilbert");
  if (!limitation.empty()) return {.limitation = limitation};
  if (type_of(model) == "simple_tagger") {
    return {"ForTokenClassification", {{"tag_projection_layer._module", "classifier"}}};
  }
  if (type_of(model) == "transformer_mc") {
    return {"ForMultipleChoice", {{"_pooler.pooler.dense", family + ".pooler.dense"}, {"_linear_layer", "classifier"}}};
  }
  return {"ForSequenceClassification",
          {{"_seq2vec_encoder.pooler.dense", family == "bert" ? "bert.pooler.dense" : "classifier.dense"},
           {"_classification_layer", family == "bert" ? "classifier" : "classifier.out_proj"}}};
}

std::shared_ptr<TransformerEmbedder> only_transformer_in(const Model& model, const std::string& archive) {
  std::vector<std::shared_ptr<TransformerEmbedder>> found;
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (auto embedder = std::dynamic_pointer_cast<TransformerEmbedder>(module)) found.push_back(std::move(embedder));
  }
  if (found.size() == 1) return found.front();
  throw Error(Diagnostic(Code::unsupported, fmt::format("the model has {}, and a Hugging Face folder holds one",
                                                        counted(std::ssize(found), "pretrained transformer")))
                  .in(archive));
}

NamedTensors weights_for(const HubHead& head, const std::string& family, const Model& model,
                         const Transformer& transformer) {
  NamedTensors weights;
  for (const auto& [name, tensor] : state_of(transformer)) {
    if (head.layers.empty()) weights[name] = tensor;
    if (!head.layers.empty() && !name.starts_with("pooler.")) weights[fmt::format("{}.{}", family, name)] = tensor;
  }
  const NamedTensors state = state_of(model);
  for (const auto& [ours, theirs] : head.layers) {
    for (const char* part : {".weight", ".bias"}) weights[theirs + part] = state.at(ours + part);
  }
  return weights;
}

void name_labels(Json& config, const SavedModel& saved, size_t count) {
  const Json name_space = block_at(saved.model_block(), "label_namespace");
  std::vector<std::string> labels =
      saved.vocabulary().words(name_space.is_string() ? name_space.get<std::string>() : "labels");
  for (size_t id = 0; id < count; ++id) {
    if (id == labels.size()) labels.push_back(std::to_string(id));
    config["id2label"][std::to_string(id)] = labels[id];
    config["label2id"][labels[id]] = id;
  }
}

/// All `tokenizer_kwargs` inside a reader's block.
void collect_tokenizer_changes(const Json& block, Json& changes) {
  if (!block.is_object()) return;
  if (const Json own = block_at(block, "tokenizer_kwargs"); own.is_object()) changes.update(own);
  for (const Json& inner : block) collect_tokenizer_changes(inner, changes);
}

/// The tokenizer is that of `model`, unless the reader uses another model's.
void write_tokenizer(const Path& folder, const SavedModel& saved, const std::string& model, PretrainedStore& store) {
  std::ignore = saved.experiment().evaluation_reader().build(store);
  Files files = store.remembered().at(model);
  for (const auto& [name, others] : store.remembered()) files = files.size() > 1 ? files : others;
  Json settings = Json::object();
  for (const auto& [name, content] : files) {
    if (name == "tokenizer_config.json") settings = PretrainedFile{name, content}.json();
    if (name != "config.json" && Path(name).filename() == name) write_file(folder / name, content.view());
  }
  collect_tokenizer_changes(saved.reader_block(), settings);
  write_json(folder / "tokenizer_config.json", settings);
}

}  // namespace

void export_model(const std::string& archive, const Path& folder, Registry registry, Reporter& reporter) {
  if (std::error_code ignored; file_exists(folder) && !(is_directory(folder, ignored) && is_empty(folder, ignored))) {
    throw Error(Diagnostic(Code::folder_in_use, fmt::format("`{}` is not an empty folder", folder.string()))
                    .with_help("choose another folder"));
  }
  const SavedModel saved(archive, {}, registry, reporter);
  PretrainedStore store = saved.own_store(reporter);
  const std::shared_ptr<Model> model = saved.build(saved.vocabulary(), store);
  const auto embedder = only_transformer_in(*model, archive);

  Json config = store.get(embedder->model_name(), "config.json").json();
  const std::string type = config["model_type"] = config.value("model_type", "bert");
  const std::string family = type == "xlm-roberta" ? "roberta" : type;
  const HubHead head = head_for(saved.model_block(), family);
  const NamedTensors weights = weights_for(head, family, *model, embedder->transformer());
  const std::map<std::string, std::string> classes = {
      {"bert", "Bert"}, {"distilbert", "DistilBert"}, {"roberta", "Roberta"}, {"xlm-roberta", "XLMRoberta"}};
  const std::string name = classes.at(type) + head.class_suffix;
  // These describe the checkpoint that training began with.
  for (const char* key : {"id2label", "label2id", "num_labels", "_num_labels", "problem_type", "finetuning_task",
                          "_name_or_path", "torch_dtype", "dtype"}) {
    config.erase(key);
  }
  config["architectures"] = Json::array({name});
  if (head.class_suffix.ends_with("Classification")) {
    const char* bias = weights.contains("classifier.bias") ? "classifier.bias" : "classifier.out_proj.bias";
    name_labels(config, saved, static_cast<size_t>(weights.at(bias).numel()));
  }

  write_tokenizer(folder, saved, embedder->model_name(), store);
  write_safetensors(folder / "model.safetensors", weights);
  write_json(folder / "config.json", config);
  if (!head.limitation.empty()) {
    reporter.diagnose(Diagnostic(Code::partial_export, "only the fine-tuned transformer is exported", Severity::note)
                          .with_note("`transformers` has no equivalent of the full model: " + head.limitation));
  }
  reporter.say(fmt::format("{} holds a {}.", folder.string(), name));
}

}  // namespace trainer
