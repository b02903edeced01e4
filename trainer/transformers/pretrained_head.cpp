#include "trainer/transformers/pretrained_head.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"
#include "trainer/kernels/dropout.h"

namespace trainer {

std::vector<std::string> labels_in(const PretrainedSettings& settings) {
  const Json names = settings.get("id2label", nullptr);
  std::vector<std::string> labels;
  if (names.is_null()) {
    for (int64_t id = 0; id < settings.integer("num_labels", 2); ++id) labels.push_back(fmt::format("LABEL_{}", id));
    return labels;
  }
  for (size_t id = 0; id < std::max<size_t>(names.size(), 1); ++id) {
    const Json name = names.is_object() ? names.value(std::to_string(id), Json()) : Json();
    if (!name.is_string() && !name.is_number()) settings.refuse("id2label", "it must name each id from 0 on");
    labels.push_back(name.is_string() ? name.get<std::string>() : to_text(name));
  }
  return labels;
}

bool has_head(const PretrainedSettings& settings, std::string_view task) {
  return std::ranges::any_of(settings.get("architectures", nullptr), [&](const Json& name) {
    return name.is_string() && name.get<std::string>().ends_with(task);
  });
}

ProblemType problem_type_in(const PretrainedSettings& settings) {
  if (const Json name = settings.get("problem_type", nullptr); name.is_string()) return problem_type_named(name);
  return labels_in(settings).size() == 1 ? ProblemType::regression : ProblemType::single_label;
}

void HeadedTransformer::Options::describe(Fields& field) {
  describe_backbone(field);
  field("label_namespace", label_namespace, "Where the vocabulary keeps the labels.");
  field("new_head", new_head, "Replaces the checkpoint's last layer with a random one for the data's labels.");
  field("classifier_dropout", classifier_dropout, "Replaces the rates of the head's dropout.").at_least(0).below(1);
}

HeadedTransformer::HeadedTransformer(Options options, std::string_view task, const BuildContext& context)
    : options_(std::move(options)), task_(task) {
  const PretrainedSettings settings = options_.model_name.settings(context.pretrained);
  const std::vector<std::string> given =
      options_.predicts_score ? std::vector<std::string>() : context.vocabulary.words(options_.label_namespace);
  keeps_head_ = !options_.new_head && has_head(settings, task);
  own_labels_ = keeps_head_ ? labels_in(settings) : given;
  if (options_.predicts_score && !keeps_head_) own_labels_ = {"score"};
  if (own_labels_.empty()) {
    throw Error((options_.place / "label_namespace")
                    .diagnose(Code::input_mismatch,
                              fmt::format("the reader puts no labels into `{}`, and a new head needs them",
                                          options_.label_namespace))
                    .with_help("to predict a number, give the model `problem_type: 'regression'`; " +
                               suggest(options_.label_namespace, context.vocabulary.namespaces(), "namespaces")));
  }
  match_labels(given);
  embedder_ = add_layer<TransformerEmbedder>(
      *this, "embedder", options_, context,
      [this](const Architecture& architecture, InitialWeights& weights) { build_head(architecture, weights); });
  register_module("head", head_);
}

// Matches the data's labels to the head's rows by name, or else by index if all of them are valid indices.
void HeadedTransformer::match_labels(const std::vector<std::string>& given) {
  std::vector<std::string> numbers;
  for (size_t row = 0; row < own_labels_.size(); ++row) numbers.push_back(std::to_string(row));
  const auto missing_from = [&](const std::vector<std::string>& known) {
    std::vector<std::string> missing = given;
    std::erase_if(missing, [&](const std::string& label) { return std::ranges::count(known, label) > 0; });
    return missing;
  };
  const std::vector<std::string> unknown = missing_from(own_labels_);
  // If any label matches by name, none is read as an index: the names may be numbers too, such as stars from 1 to 5.
  const bool any_name_matches = unknown.size() < given.size();
  if (!unknown.empty() && (any_name_matches || !missing_from(numbers).empty())) {
    throw Error(
        options_.model_name.place()
            .diagnose(Code::input_mismatch, fmt::format("the data has {}, for which the head of `{}` has no label",
                                                        quote_all(unknown, 4), options_.model_name.name()))
            .with_note("its labels are " + quote_all(own_labels_, 20))
            .with_help("use those or their numbers from 0, or train the model with `new_head: true`"));
  }
  const std::vector<std::string>& known = unknown.empty() ? own_labels_ : numbers;
  for (const std::string& label : given) rows_.push_back(std::ranges::find(known, label) - known.begin());
  for (int64_t row = 0; row < std::ssize(known); ++row) {
    if (std::ranges::count(rows_, row) == 0) rows_.push_back(row);
  }
}

void HeadedTransformer::build_head(const Architecture& architecture, InitialWeights& weights) {
  shape_ = task_ == kTokenHead ? architecture.token_head : architecture.sequence_head;
  if (const std::optional<double> rate = options_.classifier_dropout) {
    shape_.input_dropout = shape_.input_dropout > 0 ? *rate : 0;
    shape_.dropout = *rate;
  }
  const auto initialize = [&](const torch::nn::Module& layer, const std::string& path, bool may_be_reused) {
    const bool is_in_checkpoint = weights.file() && weights.file()->contains(path + ".weight");
    keeps_head_ || (may_be_reused && is_in_checkpoint) ? weights.load(layer, path) : weights.randomize(layer, path);
  };
  const int64_t width = architecture.width;
  if (!shape_.hidden.empty()) {
    hidden_ = add_layer<LoadedLinear>(*head_, shape_.hidden, width, width, shape_.has_hidden_bias);
    initialize(*hidden_, shape_.hidden, true);
  }
  if (!shape_.norm.empty()) {
    norm_ = add_layer<LoadedLayerNorm>(*head_, shape_.norm, width, shape_.norm_epsilon, shape_.has_norm_bias);
    initialize(*norm_, shape_.norm, true);
  }
  scores_ = add_layer<LoadedLinear>(*head_, shape_.scores, width, std::ssize(own_labels_));
  initialize(*scores_, shape_.scores, false);
}

std::vector<std::string> HeadedTransformer::labels() const {
  std::vector<std::string> names;
  for (const int64_t row : rows_) names.push_back(own_labels_[static_cast<size_t>(row)]);
  return names;
}

torch::Tensor HeadedTransformer::logits(const torch::Tensor& states) const {
  torch::Tensor values = drop_out(states, shape_.input_dropout, is_training());
  if (hidden_) values = shape_.activation((*hidden_)(values));
  if (norm_) values = (*norm_)(values);
  const torch::Tensor scores = (*scores_)(drop_out(values, shape_.dropout, is_training()));
  return std::ranges::is_sorted(rows_) ? scores : scores.index_select(1, index_tensor(rows_, scores.device()));
}

TokenFeatures HeadedTransformer::features_in(const Batch& batch) const {
  const TextFeatures text = batch.text("tokens");
  if (text.size() == 1) return text.begin()->second;
  throw Error(options_.place.diagnose(
      Code::input_mismatch,
      fmt::format("the model reads one indexer, but the reader has {}", quote_all(keys_of(text)))));
}

}  // namespace trainer
