#include "trainer/metrics/f_scores.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace trainer {
namespace {

/// Precision, recall and F1.
std::array<double, 3> precision_recall_f1(double right, double predicted, double gold) {
  if (right == 0) return {};
  return {right / predicted, right / gold, 2 * right / (predicted + gold)};
}

/// A label's name in the keys of its scores. If it clashes with an average's, "label-" is prefixed until it is unique.
std::string name_in_scores(std::string label, const std::set<std::string>& averages,
                           const std::vector<std::string>& labels) {
  if (!averages.contains(label)) return label;
  do {
    label.insert(0, "label-");
  } while (std::ranges::count(labels, label) > 0);
  return label;
}

}  // namespace

std::vector<TaggedSpan> SpanF1::spans_of(std::span<const int64_t> ids) const {
  std::vector<std::string> tags;
  for (const int64_t id : ids) tags.push_back(tags_.at(static_cast<size_t>(id)));
  return scheme_.spans(tags);
}

void SpanF1::update(std::span<const int64_t> predicted, std::span<const int64_t> gold) {
  const std::vector<TaggedSpan> expected = spans_of(gold);
  const auto count = [&](const char* what, const TaggedSpan& span) {
    add(what, 1);
    if (verbose_) add(fmt::format("{} {}", what, span.type), 1);
  };
  for (const TaggedSpan& span : expected) count("gold", span);
  for (const TaggedSpan& span : spans_of(predicted)) {
    count("predicted", span);
    if (std::ranges::find(expected, span) != expected.end()) count("right", span);
  }
}

Scores SpanF1::scores() const {
  Scores result;
  const auto report = [&](std::string_view name, const std::string& suffix) {
    const auto [precision, recall, f1] =
        precision_recall_f1(sum("right" + suffix), sum("predicted" + suffix), sum("gold" + suffix));
    result[fmt::format("precision-{}", name)] = precision;
    result[fmt::format("recall-{}", name)] = recall;
    result[fmt::format("f1-measure-{}", name)] = f1;
  };
  std::vector<std::string> types;
  for (const std::string& tag : tags_) {
    if (verbose_ && tag != "O") types.emplace_back(TagScheme::type_of(tag));
  }
  for (const std::string& type : types) report(name_in_scores(type, {"overall"}, types), " " + type);
  report("overall", "");
  return result;
}

LabelF1::LabelF1(const Options& options, const Vocabulary& vocabulary)
    : labels_(vocabulary.words(options.label_namespace)) {
  if (labels_.empty()) {
    throw Error(Code::input_mismatch, fmt::format("the reader puts no labels into `{}`", options.label_namespace));
  }
}

void LabelF1::update(std::span<const int64_t> predicted, std::span<const int64_t> gold) {
  for (size_t i = 0; i < gold.size(); ++i) {
    add(fmt::format("predicted {}", predicted[i]), 1);
    add(fmt::format("gold {}", gold[i]), 1);
    if (predicted[i] == gold[i]) add(fmt::format("right {}", gold[i]), 1);
  }
}

void LabelF1::observe(const Batch& batch, const std::map<std::string, torch::Tensor>& outputs) {
  const Ids& gold = batch.at(batch.has("tags") ? "tags" : "label");
  if (!outputs.contains("logits") || outputs.at("logits").dim() != 2 ||
      outputs.at("logits").size(0) != gold.values.numel()) {
    throw Error(place().diagnose(Code::input_mismatch, "this metric needs a model that gives `logits` for each label"));
  }
  const torch::Tensor best = outputs.at("logits").argmax(-1).cpu();
  update({best.const_data_ptr<int64_t>(), gold.on_host().size()}, gold.on_host());
}

Scores LabelF1::scores() const {
  constexpr std::array kNames = {"-precision", "-recall", "-fscore"};
  const auto count = [&](const char* what, size_t id) { return sum(fmt::format("{} {}", what, id)); };
  double right = 0;
  double total = 0;
  for (size_t id = 0; id < labels_.size(); ++id) {
    right += count("right", id);
    total += count("gold", id);
  }
  Scores result;
  for (size_t id = 0; id < labels_.size(); ++id) {
    const auto triple = precision_recall_f1(count("right", id), count("predicted", id), count("gold", id));
    const std::string label = name_in_scores(labels_[id], {"macro", "micro", "weighted"}, labels_);
    for (size_t i = 0; i < kNames.size(); ++i) {
      const std::string name = kNames.at(i);
      result[label + name] = triple.at(i);
      result["macro" + name] += triple.at(i) / static_cast<double>(labels_.size());
      result["weighted" + name] += triple.at(i) * ratio(count("gold", id), total);
      result["micro" + name] = ratio(right, total);
    }
  }
  return result;
}

void register_metrics(Registry& registry) {
  registry.add<OutputMetric, LabelF1>(
      "fbeta_verbose", "Precision, recall and F1 for each label, and their means, such as `macro-fscore`.");
}

}  // namespace trainer
