#pragma once

#include "trainer/data/problem_type.h"
#include "trainer/models/model.h"

namespace trainer {

/// What a classifier does with the output of its last layer: the loss, the metrics and the predictions of single-label
/// classification, multi-label classification or regression. It has no parameters. Its statistics of the data are
/// buffers, so the archive has them.
class Problem : public torch::nn::Module {
 public:
  struct Options {
    Place place;  ///< The model's config block.
    std::optional<std::string> problem_type = std::nullopt;
    bool balances_classes = false;
    std::map<std::string, double> class_weights = {};
    std::optional<double> threshold = std::nullopt;

    void describe(Fields& field);
    [[nodiscard]] ProblemType type() const { return problem_type_named(problem_type.value_or("")); }
    [[nodiscard]] bool weighs_classes() const { return balances_classes || !class_weights.empty(); }
    /// Reports the options that do not apply to `type()`.
    void check() const;
  };

  struct Setup {
    std::vector<std::string> labels;                ///< One for each output of the last layer.
    bool has_new_head = true;                       ///< Only then may `fit_to` change what the layer's output means.
    bool reports_macro_f1 = true;                   ///< Applies to single-label classification.
    std::map<std::string, double> thresholds = {};  ///< A checkpoint's own, by label.
  };

  [[nodiscard]] static std::shared_ptr<Problem> make(const Options& options, Setup setup);

  [[nodiscard]] ProblemType type() const { return options_.type(); }
  [[nodiscard]] const std::vector<std::string>& labels() const { return setup_.labels; }
  /// For the model to register.
  [[nodiscard]] const std::vector<std::shared_ptr<Metric>>& metrics() const { return metrics_; }

  /// Computes the class weights, the labels' base rates or the scale of the targets from the training data.
  virtual void fit_to(const BatchSource& data) = 0;
  /// Called after a validation, while the metrics hold the merged state of all ranks.
  virtual void tune_thresholds() {}
  /// The decision threshold of each label. It is empty unless the problem is multi-label.
  [[nodiscard]] virtual std::map<std::string, double> thresholds() const { return {}; }

  /// `last_layer` is [rows, labels]. The result has "logits", and "probs" unless it is a regression.
  [[nodiscard]] Output forward(const Batch& batch, const torch::Tensor& last_layer);
  /// Adds "label", "labels" or "score" to a prediction that has those tensors.
  virtual void add_answer(Json& prediction) const = 0;
  /// Folds the problem's offsets and scale into the last layer's weight and bias, so that it outputs "logits" directly.
  [[nodiscard]] virtual std::pair<torch::Tensor, torch::Tensor> folded_layer(const torch::Tensor& weight,
                                                                             const torch::Tensor& bias) const {
    return {weight, bias};
  }

 protected:
  /// `Setup::labels` has an entry even for a regression.
  Problem(Options options, Setup setup) : options_(std::move(options)), setup_(std::move(setup)) {}

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] int64_t label_count() const { return std::ssize(setup_.labels); }

  template <class Type, class... Arguments>
  std::shared_ptr<Type> add_metric(Arguments&&... arguments) {
    const auto metric = std::make_shared<Type>(std::forward<Arguments>(arguments)...);
    metrics_.push_back(metric);
    return metric;
  }

  /// The targets of all rows, concatenated, on the CPU.
  [[nodiscard]] torch::Tensor targets_in(const BatchSource& data) const;
  /// float32 [labels]: `class_weights`, with 1 for the labels that it leaves out.
  [[nodiscard]] torch::Tensor given_weights() const;

  [[nodiscard]] virtual std::map<std::string, torch::Tensor> tensors_from(const torch::Tensor& last_layer) const = 0;
  /// Gives `output` its loss and weight, and updates the metrics.
  virtual void score(const Ids& target, Output& output) = 0;

 private:
  [[nodiscard]] const Ids& target_of(const Batch& batch) const;

  Options options_;
  Setup setup_;
  std::vector<std::shared_ptr<Metric>> metrics_;
};

/// The `Problem` of a built-in classifier. Null for any other model.
[[nodiscard]] Problem* problem_of(const Model& model);

}  // namespace trainer
