#include "trainer/models/problem.h"

#include <fmt/format.h>

#include "trainer/base/wording.h"

namespace trainer {
namespace {

std::optional<ProblemType> problem_type_of(const Batch& batch) {
  for (const ProblemType type : {ProblemType::single_label, ProblemType::multi_label, ProblemType::regression}) {
    if (batch.has(target_field(type))) return type;
  }
  return std::nullopt;
}

Json class_weights_schema() {
  return schema::nullable(
      schema::either({{"type", "string"}, {"enum", Json::array({"balanced"})}, {"title", "'balanced'"}},
                     schema::map(schema::plain("number"))));
}

void read_class_weights(const Node& node, Problem::Options& options) {
  options.balances_classes = node.value == "balanced";
  if (options.balances_classes || node.value.is_null()) return;
  if (!node.expect(node.value.is_object(), "'balanced' or an object")) return;
  Codec<std::map<std::string, double>>::read(node, options.class_weights);
  for (const auto& [label, weight] : options.class_weights) {
    const Place place = node.place / label;
    if (!place.is_valid() || (weight > 0 && weight < 1e30)) continue;
    place.report(
        place.diagnose(Code::out_of_range, fmt::format("the weight of `{}` must be above 0 and below 1e30", label)));
  }
}

}  // namespace

void Problem::Options::describe(Fields& field) {
  field("problem_type", problem_type,
        "It must match the reader's. By default single-label, or that of the checkpoint's head.")
      .one_of(problem_type_names());
  field.custom(
      "class_weights",
      "Weights in the loss, by label. 'balanced' makes them inverse to the labels' counts in the training data.",
      &class_weights_schema, [this](const Node& node) { read_class_weights(node, *this); });
  field("threshold", threshold,
        "In multi-label classification, the probability from which a label is predicted. By default, it is tuned for "
        "each label on the validation data.")
      .above(0)
      .below(1);
}

void Problem::Options::check() const {
  if (!(place / "problem_type").is_valid()) return;
  if (threshold && type() != ProblemType::multi_label) {
    place.report(
        (place / "threshold")
            .diagnose(Code::conflicting_options, "`threshold` needs `problem_type: 'multi_label_classification'`"));
  }
  if (weighs_classes() && type() == ProblemType::regression) {
    place.report((place / "class_weights").diagnose(Code::conflicting_options, "a regression has no classes to weigh"));
  }
}

Output Problem::forward(const Batch& batch, const torch::Tensor& last_layer) {
  Output output;
  output.tensors = tensors_from(last_layer);
  if (problem_type_of(batch)) score(target_of(batch), output);
  return output;
}

const Ids& Problem::target_of(const Batch& batch) const {
  const std::string field = target_field(type());
  if (const auto given = problem_type_of(batch); given && !batch.has(field)) {
    throw Error(
        (options_.place / "problem_type")
            .diagnose(Code::input_mismatch, fmt::format("the model's `problem_type` is '{}', but the reader's is '{}'",
                                                        name_of(type()), name_of(*given)))
            .with_help("give the model and the reader the same `problem_type`"));
  }
  const Ids& target = batch.at(field);
  if (target.id_count <= label_count()) return target;
  throw Error((options_.place / "num_labels")
                  .diagnose(Code::size_mismatch, fmt::format("the model has {} classes, but the data has the label {}",
                                                             label_count(), target.id_count - 1)));
}

torch::Tensor Problem::targets_in(const BatchSource& data) const {
  constexpr int64_t kRowsAtOnce = 1024;
  std::vector<torch::Tensor> parts;
  for (const Rows& rows : cut_into_batches(all_rows(data), kRowsAtOnce, false)) {
    parts.push_back(options_.place.blame([&] { return target_of(data.batch(rows, torch::kCPU)).host; }));
  }
  return torch::cat(parts);
}

torch::Tensor Problem::given_weights() const {
  torch::Tensor weights = torch::ones({label_count()});
  for (const auto& [label, weight] : options_.class_weights) {
    const auto found = std::ranges::find(labels(), label);
    if (found == labels().end()) {
      throw Error((options_.place / "class_weights" / label)
                      .diagnose(Code::input_mismatch, fmt::format("the data has no label `{}`", label))
                      .with_help(suggest(label, labels(), "labels")));
    }
    weights[found - labels().begin()] = weight;
  }
  return weights;
}

Problem* problem_of(const Model& model) {
  for (const auto& child : model.children()) {
    if (auto* problem = child->as<Problem>()) return problem;
  }
  return nullptr;
}

}  // namespace trainer
