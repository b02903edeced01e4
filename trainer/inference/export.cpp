#include "trainer/inference/export.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/inference/peft_adapter.h"
#include "trainer/transformers/pretrained_head.h"
#include "trainer/weights/safetensors.h"

namespace trainer {
namespace {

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

/// Merges all `tokenizer_kwargs` inside a reader's block into `changes`.
void collect_tokenizer_changes(const Json& block, Json& changes) {
  if (!block.is_object()) return;
  if (const Json own = block.value("tokenizer_kwargs", Json()); own.is_object()) changes.update(own);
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
    const bool describes_model = name == "config.json" || name == "modules.json";
    if (!describes_model && Path(name).filename() == name) write_file(folder / name, content.view());
  }
  collect_tokenizer_changes(saved.reader_block(), settings);
  write_json(folder / "tokenizer_config.json", settings);
}

Json names_by_id(const std::vector<std::string>& labels) {
  Json names = Json::object();
  for (size_t id = 0; id < labels.size(); ++id) names[std::to_string(id)] = labels[id];
  return names;
}

/// `config` is that of the checkpoint that training began with.
void write_model(const Path& folder, const Backbone& backbone, const HubHead& head, const std::string& class_name,
                 Json config) {
  const Architecture& architecture = backbone.architecture();
  NamedTensors weights = head.weights;
  for (const auto& [name, tensor] : merged_state_of(backbone)) {
    if (head.task.empty()) {
      weights[name] = tensor;
    } else if (!name.starts_with(architecture.pooler + ".")) {
      weights[fmt::format("{}.{}", architecture.prefix, name)] = tensor;
    }
  }
  for (const char* key : {"id2label", "label2id", "num_labels", "_num_labels", "problem_type", "finetuning_task",
                          "_name_or_path", "torch_dtype", "dtype", kThresholdsSetting}) {
    config.erase(key);
  }
  config["model_type"] = config.value("model_type", "bert");
  config.update(head.settings);
  config["architectures"] = Json::array({class_name});
  if (!head.labels.empty()) config["id2label"] = names_by_id(head.labels);
  for (size_t id = 0; id < head.labels.size(); ++id) config["label2id"][head.labels[id]] = id;
  write_safetensors(folder / "model.safetensors", weights);
  write_json(folder / "config.json", config);
}

void check_adapter(const TransformerEmbedder::Options& options, const std::string& archive) {
  const char* problem = nullptr;
  if (!options.weights.load_weights || options.weights.override_weights_file) {
    problem = "the transformer did not start from the weights of `model_name`, to which an adapter is added";
  }
  if (!options.lora) problem = "the model was trained without `lora`, so it has no adapter";
  if (problem == nullptr) return;
  throw Error(Diagnostic(Code::unsupported, problem).in(archive).with_help("export it without `--adapter`"));
}

}  // namespace

void export_model(const std::string& archive, const Path& folder, Registry registry, Reporter& reporter, Export what) {
  if (std::error_code ignored; file_exists(folder) && !(is_directory(folder, ignored) && is_empty(folder, ignored))) {
    throw Error(Diagnostic(Code::folder_in_use, fmt::format("`{}` is not an empty folder", folder.string()))
                    .with_help("choose another folder"));
  }
  const SavedModel saved(archive, {}, registry, reporter);
  PretrainedStore store = saved.own_store(reporter);
  saved.check_backbones(registry, store);
  const std::shared_ptr<Model> model = saved.build(saved.vocabulary(), store);
  const auto embedder = only_transformer_in(*model, archive);
  if (what == Export::adapter) check_adapter(embedder->options(), archive);

  const std::string& base = embedder->model_name();
  const HubHead head = hub_head_of(saved, *model, embedder->architecture());
  const std::string name = embedder->architecture().class_name + (head.task.empty() ? "Model" : head.task);
  write_tokenizer(folder, saved, base, store);
  if (what == Export::adapter) {
    write_peft_adapter(folder, *embedder, head, Json(saved.commits()).value(base, Json()));
    if (!head.labels.empty()) write_json(folder / "id2label.json", names_by_id(head.labels));
  } else {
    write_model(folder, embedder->backbone(), head, name, store.get(base, "config.json").json());
  }
  if (!head.limitation.empty()) {
    reporter.diagnose(Diagnostic(Code::partial_export, "only the fine-tuned transformer is exported", Severity::note)
                          .with_note("`transformers` has no equivalent of the full model: " + head.limitation));
  }
  reporter.say(fmt::format("{} holds {} {}.", folder.string(), what == Export::adapter ? "an adapter for" : "a", name));
}

}  // namespace trainer
