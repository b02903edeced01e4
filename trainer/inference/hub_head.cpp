#include "trainer/inference/hub_head.h"

#include <fmt/format.h>

#include "trainer/models/problem.h"
#include "trainer/transformers/pretrained_head.h"

namespace trainer {
namespace {

Json block_at(const Json& block, const char* key) { return block.is_object() ? block.value(key, Json()) : Json(); }

Json type_of(const Json& block) { return block.is_object() ? block_at(block, "type") : block; }

std::string limitation_of(const Json& model, const Architecture& architecture) {
  const Json type = type_of(model);
  const auto limitation_unless = [&](bool fits) {
    return fits ? "" : architecture.class_name + "'s head has different layers";
  };
  if (type == "transformer_mc") return limitation_unless(!architecture.pooler.empty());
  if (type != "basic_classifier" && type != "simple_tagger") return "it has no model like " + to_text(type);
  const Json embedders = block_at(block_at(model, "text_field_embedder"), "token_embedders");
  if (embedders.size() != 1) return "the model has several token embedders";
  const Json& embedder = embedders.front();
  if (block_at(embedder, "last_layer_only") == false) return "the model mixes the transformer's layers";
  for (const char* key : {"encoder", "seq2seq_encoder", "feedforward"}) {
    const Json block = block_at(model, key);
    if (!block.is_null() && type_of(block) != "pass_through") return fmt::format("the model has `{}`", key);
  }
  if (type == "simple_tagger") {
    if (block_at(embedder, "sub_token_mode") != "first") return "`sub_token_mode` is not 'first'";
    return limitation_unless(architecture.token_head.hidden.empty());
  }
  if (type_of(embedder) != "pretrained_transformer") return "the embedder is not `pretrained_transformer`";
  if (type_of(block_at(model, "seq2vec_encoder")) != "bert_pooler") return "`seq2vec_encoder` is not `bert_pooler`";
  const HeadShape& head = architecture.sequence_head;
  return limitation_unless(head.activation == ActivationFunction{torch::tanh} && head.norm.empty() && !head.reads_mean);
}

/// A head's layer that is the backbone's pooler is saved inside the backbone.
std::string hub_name_of(const std::string& name, const Architecture& architecture) {
  return name.starts_with(architecture.pooler + ".") ? architecture.prefix + "." + name : name;
}

HubHead own_head_of(const HeadedTransformer& transformer, const Architecture& architecture) {
  HubHead head{.task = std::string(transformer.task()), .labels = transformer.own_labels()};
  for (const auto& [name, tensor] : state_of(transformer.head())) {
    head.weights[hub_name_of(name, architecture)] = tensor;
  }
  return head;
}

std::vector<std::string> labels_of(const SavedModel& saved, size_t count) {
  const Json name_space = block_at(saved.model_block(), "label_namespace");
  std::vector<std::string> labels =
      saved.vocabulary().words(name_space.is_string() ? name_space.get<std::string>() : "labels");
  while (labels.size() < count) labels.push_back(std::to_string(labels.size()));
  labels.resize(count);
  return labels;
}

HubHead layers_of(const SavedModel& saved, const Model& model, const Architecture& architecture) {
  for (const auto& child : model.children()) {
    if (const auto* transformer = child->as<HeadedTransformer>()) return own_head_of(*transformer, architecture);
  }
  HubHead head{.limitation = limitation_of(saved.model_block(), architecture)};
  if (!head.limitation.empty()) return head;

  const NamedTensors state = state_of(model);
  const auto add = [&](const std::string& ours, const std::string& theirs) {
    for (const char* part : {".weight", ".bias"}) {
      head.weights[hub_name_of(theirs + part, architecture)] = state.at(ours + part);
    }
    return static_cast<size_t>(state.at(ours + ".bias").numel());
  };
  if (const Json type = type_of(saved.model_block()); type == "transformer_mc") {
    head.task = "ForMultipleChoice";
    add("_pooler.pooler.dense", architecture.pooler);
    add("_linear_layer", "classifier");
  } else if (type == "simple_tagger") {
    head.task = kTokenHead;
    head.labels = labels_of(saved, add("tag_projection_layer._module", architecture.token_head.scores));
  } else {
    head.task = kSequenceHead;
    add("_seq2vec_encoder.pooler.dense", architecture.sequence_head.hidden);
    head.labels = labels_of(saved, add("_classification_layer", architecture.sequence_head.scores));
  }
  return head;
}

}  // namespace

HubHead hub_head_of(const SavedModel& saved, const Model& model, const Architecture& architecture) {
  HubHead head = layers_of(saved, model, architecture);
  const Problem* problem = problem_of(model);
  if (problem == nullptr || head.task.empty()) return head;
  const torch::NoGradGuard no_grad;
  torch::Tensor& weight = head.weights.at(architecture.sequence_head.scores + ".weight");
  torch::Tensor& bias = head.weights.at(architecture.sequence_head.scores + ".bias");
  std::tie(weight, bias) = problem->folded_layer(weight, bias);
  if (problem->type() == ProblemType::regression) head.labels = problem->labels();
  // `transformers` refuses this problem type for a single class.
  if (problem->type() != ProblemType::single_label || head.labels.size() > 1) {
    head.settings["problem_type"] = name_of(problem->type());
  }
  if (problem->type() == ProblemType::multi_label) head.settings[kThresholdsSetting] = problem->thresholds();
  return head;
}

}  // namespace trainer
