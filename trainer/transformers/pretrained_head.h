#pragma once

#include "trainer/data/problem_type.h"
#include "trainer/transformers/transformer_embedder.h"

namespace trainer {

/// The labels of a checkpoint's head, by id.
[[nodiscard]] std::vector<std::string> labels_in(const PretrainedSettings& settings);

/// A head's task, as the suffix of its class name in `transformers`.
inline constexpr std::string_view kSequenceHead = "ForSequenceClassification";
inline constexpr std::string_view kTokenHead = "ForTokenClassification";

/// Whether the checkpoint was saved with such a head.
[[nodiscard]] bool has_head(const PretrainedSettings& settings, std::string_view task);

/// The problem type of a checkpoint's head. As in `transformers`, a single output means regression by default.
[[nodiscard]] ProblemType problem_type_in(const PretrainedSettings& settings);
/// The key of `config.json` under which an export keeps a multi-label head's thresholds, by label.
inline constexpr const char* kThresholdsSetting = "label_thresholds";

/// A backbone with its architecture's head: the checkpoint's own if it has one, and otherwise a new one.
class HeadedTransformer final : public torch::nn::Module {
 public:
  struct Options : TransformerEmbedder::Options {
    std::string label_namespace = "labels";
    bool new_head = false;
    std::optional<double> classifier_dropout = std::nullopt;
    bool predicts_score = false;  ///< Set by the model: a new head then has one output, whatever the vocabulary has.

    void describe(Fields& field);  // NOLINT(bugprone-derived-method-shadowing-base-method): it extends the list.
  };

  HeadedTransformer(Options options, std::string_view task, const BuildContext& context);

  [[nodiscard]] TransformerEmbedder& embedder() const { return *embedder_; }
  [[nodiscard]] std::string_view task() const { return task_; }
  [[nodiscard]] const HeadShape& shape() const { return shape_; }
  /// Its parameters have the names of `shape()`.
  [[nodiscard]] const torch::nn::Module& head() const { return *head_; }
  /// The label of each row of the head's last layer.
  [[nodiscard]] const std::vector<std::string>& own_labels() const { return own_labels_; }
  /// The label of each column of `logits`: the vocabulary's in its order, and then the head's others.
  [[nodiscard]] std::vector<std::string> labels() const;

  /// From [rows, width] to [rows, labels].
  [[nodiscard]] torch::Tensor logits(const torch::Tensor& states) const;
  /// The features of the batch's text, which has one indexer.
  [[nodiscard]] TokenFeatures features_in(const Batch& batch) const;

 private:
  void match_labels(const std::vector<std::string>& given);
  void build_head(const Architecture& architecture, InitialWeights& weights);

  Options options_;
  std::string_view task_;
  bool keeps_head_ = false;
  std::vector<std::string> own_labels_;
  std::vector<int64_t> rows_;  ///< The head's row for each of `labels()`.
  HeadShape shape_;
  std::shared_ptr<TransformerEmbedder> embedder_;
  std::shared_ptr<torch::nn::Module> head_ = std::make_shared<torch::nn::Module>();
  std::shared_ptr<LoadedLinear> hidden_;
  std::shared_ptr<LoadedLayerNorm> norm_;
  std::shared_ptr<LoadedLinear> scores_;
};

}  // namespace trainer
