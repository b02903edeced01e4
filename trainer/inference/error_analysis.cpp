#include "trainer/inference/error_analysis.h"

#include <fmt/format.h>

#include <cmath>

#include "trainer/base/wording.h"
#include "trainer/models/problem.h"
#include "trainer/models/tagger.h"

namespace trainer {
namespace {

class BatchAnalysis {
 public:
  BatchAnalysis(const Vocabulary& vocabulary, const Batch& batch, const Output& output, Results& results)
      : vocabulary_(vocabulary), batch_(batch), output_(output), results_(results) {}

  void add_scores() {
    const Json expected = json_of(batch_.at(target_field(ProblemType::regression)).host);
    for (int64_t row = 0; const Json& logits : json_of(output_.tensors.at("logits"))) {
      const double gold = expected[static_cast<size_t>(row)];
      const double predicted = logits[0];
      if (std::isfinite(predicted)) results_.scores.emplace_back(gold, predicted);
      add_mistake(row++, std::abs(predicted - gold), fmt::format("{:.6g}", gold), fmt::format("{:.6g}", predicted));
    }
  }

  void add_labels(const Problem& problem) {
    results_.thresholds = problem.thresholds();
    const Ids& gold = batch_.at(target_field(problem.type()));
    const Json logits = json_of(output_.tensors.at("logits"));
    const Json probabilities = json_of(output_.tensors.at("probs"));
    size_t row = 0;
    gold.layout->for_each([&](size_t first, size_t length) {
      Json prediction = {{"logits", logits[row]}, {"probs", probabilities[row]}};
      problem.add_answer(prediction);
      std::vector<std::string> expected;
      for (const int64_t id : gold.on_host().subspan(first, length)) {
        expected.push_back(problem.labels().at(static_cast<size_t>(id)));
      }
      add_row(static_cast<int64_t>(row++), problem.labels(), expected, prediction);
    });
  }

  void add_tags(const Tagger& tagger) {
    const Ids& gold = batch_.at("tags");
    const Json best = json_of(output_.tensors.at("tags"));
    const torch::Tensor probabilities = output_.tensors.at("logits").to(torch::kCPU, torch::kFloat32).softmax(1);
    const Json confidences = json_of(probabilities.gather(1, output_.tensors.at("tags").cpu().unsqueeze(1)).flatten());
    const auto words = batch_.has("words") ? batch_.verbatim("words") : std::vector<std::vector<std::string>>();
    int64_t row = 0;
    gold.layout->for_each([&](size_t first, size_t length) {
      std::vector<std::string> expected;
      std::vector<std::string> predicted;
      for (size_t i = 0; i < length; ++i) {
        expected.push_back(tagger.tags().at(static_cast<size_t>(gold.on_host()[first + i])));
        predicted.push_back(tagger.tags().at(best[first + i]));
        ++results_.confusion[expected[i]][predicted[i]];
        if (expected[i] == predicted[i] || words.empty() || !results_.has_room_for(confidences[first + i])) continue;
        std::vector<std::string> marked = words[static_cast<size_t>(row)];
        marked.at(i) = "\u00AB" + marked.at(i) + "\u00BB";
        results_.add({confidences[first + i], batch_.origin_of_row(row), join(marked, " "), expected[i], predicted[i]});
      }
      count_spans(spans_in(tagger, expected), spans_in(tagger, predicted));
      ++row;
    });
  }

 private:
  /// Without a scheme, each tag is a span.
  static std::vector<TaggedSpan> spans_in(const Tagger& tagger, const std::vector<std::string>& tags) {
    if (const std::optional<TagScheme>& scheme = tagger.scheme()) return scheme->spans(tags);
    std::vector<TaggedSpan> spans;
    for (size_t i = 0; i < tags.size(); ++i) spans.push_back({tags[i], i, i});
    return spans;
  }

  void count_spans(const std::vector<TaggedSpan>& expected, const std::vector<TaggedSpan>& predicted) {
    for (const TaggedSpan& span : expected) ++results_.classes[span.type].expected;
    for (const TaggedSpan& span : predicted) {
      ++results_.classes[span.type].predicted;
      results_.classes[span.type].right += std::ranges::count(expected, span);
    }
  }

  void add_row(int64_t row, const std::vector<std::string>& labels, const std::vector<std::string>& expected,
               const Json& prediction) {
    const bool is_single_label = prediction.contains("label");
    const std::vector<std::string> predicted =
        is_single_label ? Json::array({prediction.at("label")}) : prediction.at("labels");
    if (is_single_label) ++results_.confusion[expected.at(0)][predicted.front()];
    std::optional<double> confidence;
    for (size_t id = 0; id < labels.size(); ++id) {
      const int64_t is_expected = std::ranges::count(expected, labels[id]);
      const int64_t is_predicted = std::ranges::count(predicted, labels[id]);
      if (is_expected + is_predicted == 0) continue;
      Results::ClassCounts& counts = results_.classes[labels[id]];
      counts = {counts.right + (is_expected * is_predicted), counts.predicted + is_predicted,
                counts.expected + is_expected};
      if (is_expected == is_predicted || (is_single_label && is_predicted == 0)) continue;
      const double probability = prediction.at("probs")[id];
      confidence = std::max(confidence.value_or(0), is_predicted > 0 ? probability : 1 - probability);
    }
    if (confidence) add_mistake(row, *confidence, join(expected, "; "), join(predicted, "; "));
  }

  void add_mistake(int64_t row, double weight, const std::string& expected, const std::string& predicted) {
    if (!results_.has_room_for(weight)) return;
    results_.add({weight, batch_.origin_of_row(row), batch_.text_of_row(row, vocabulary_), expected, predicted});
  }

  const Vocabulary& vocabulary_;
  const Batch& batch_;
  const Output& output_;
  Results& results_;
};

}  // namespace

bool can_analyze(const Model& model) { return problem_of(model) != nullptr || model.as<Tagger>() != nullptr; }

void analyze_batch(const Model& model, const Vocabulary& vocabulary, const Batch& batch, const Output& output,
                   Results& results) {
  if (!output.loss.defined()) return;
  BatchAnalysis analysis(vocabulary, batch, output, results);
  if (const Problem* problem = problem_of(model)) {
    problem->type() == ProblemType::regression ? analysis.add_scores() : analysis.add_labels(*problem);
  } else {
    analysis.add_tags(dynamic_cast<const Tagger&>(model));
  }
}

}  // namespace trainer
