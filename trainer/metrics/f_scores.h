#pragma once

#include <span>

#include "trainer/base/api.h"
#include "trainer/metrics/metric.h"
#include "trainer/text/tag_scheme.h"

namespace trainer {

/// Precision, recall and F1 of exactly matching spans: "f1-measure-overall", and if `verbose` also for each type.
class TRAINER_API SpanF1 final : public SummingMetric<> {
 public:
  /// `tags` is indexed by tag id.
  SpanF1(TagScheme scheme, std::vector<std::string> tags, bool verbose)
      : scheme_(std::move(scheme)), tags_(std::move(tags)), verbose_(verbose) {}

  /// Takes the tag ids of one sentence.
  void update(std::span<const int64_t> predicted, std::span<const int64_t> gold);
  [[nodiscard]] Scores scores() const override;

  /// Decodes the tag ids of one sentence into the spans that `update` scores.
  [[nodiscard]] std::vector<TaggedSpan> spans_of(std::span<const int64_t> ids) const;

 private:
  TagScheme scheme_;
  std::vector<std::string> tags_;
  bool verbose_;
};

/// Precision, recall and F1 of each label, as "LABEL-fscore", and their "micro", "macro" and "weighted" means.
class TRAINER_API LabelF1 final : public SummingMetric<OutputMetric> {
 public:
  struct Options {
    std::string label_namespace = "labels";

    void describe(Fields& field) {
      field("label_namespace", label_namespace, "Where the vocabulary keeps the labels.");
    }
  };

  LabelF1(const Options& options, const Vocabulary& vocabulary);

  void update(std::span<const int64_t> predicted, std::span<const int64_t> gold);
  /// Compares the argmax of the output's "logits" with the batch's "label" or "tags".
  void observe(const Batch& batch, const std::map<std::string, torch::Tensor>& outputs) override;
  [[nodiscard]] Scores scores() const override;

 private:
  std::vector<std::string> labels_;
};

}  // namespace trainer
