// The three kinds of `Problem`.

#include "trainer/metrics/accuracy.h"
#include "trainer/metrics/macro_f1.h"
#include "trainer/metrics/multi_label_f1.h"
#include "trainer/metrics/regression_scores.h"
#include "trainer/models/problem.h"

namespace trainer {
namespace {

/// Cross-entropy.
class SingleLabelProblem final : public Problem {
 public:
  SingleLabelProblem(const Options& options, Setup given)
      : Problem(options, std::move(given)), accuracy_(add_metric<Accuracy>()) {
    if (setup().reports_macro_f1 || options.weighs_classes()) macro_f1_ = add_metric<MacroF1>(label_count());
    if (options.weighs_classes()) weights_ = register_buffer("class_weights", given_weights());
  }

  void fit_to(const BatchSource& data) override {
    if (!weights_.defined()) return;
    host_weights_ = given_weights();
    if (options().balances_classes) {
      const torch::Tensor counts = targets_in(data).bincount({}, label_count()).to(torch::kFloat64);
      host_weights_.copy_(torch::where(counts > 0, counts.sum() / (counts.gt(0).sum() * counts), 1));
    }
    weights_.copy_(host_weights_);
  }

  void add_answer(Json& prediction) const override {
    const auto& logits = prediction.at("logits").get_ref<const Json::array_t&>();
    prediction["label"] = labels()[static_cast<size_t>(std::ranges::max_element(logits) - logits.begin())];
  }

 protected:
  [[nodiscard]] std::map<std::string, torch::Tensor> tensors_from(const torch::Tensor& last_layer) const override {
    return {{"logits", last_layer}, {"probs", last_layer.softmax(-1)}};
  }

  void score(const Ids& target, Output& output) override {
    const torch::Tensor& logits = output.tensors.at("logits");
    output.loss =
        torch::cross_entropy_loss(weights_.defined() ? logits.to(weights_.dtype()) : logits, target.values, weights_);
    // A weighted mean is divided by the sum of its weights, which is therefore its share in the step.
    output.weight = host_weights_.defined()
                        ? host_weights_.index_select(0, target.host).sum(torch::kFloat64).item<double>()
                        : static_cast<double>(logits.size(0));
    accuracy_->update(logits, target.values);
    if (macro_f1_) macro_f1_->update(logits.detach().argmax(-1), target.values);
  }

 private:
  std::shared_ptr<Accuracy> accuracy_;
  std::shared_ptr<MacroF1> macro_f1_;
  torch::Tensor weights_;
  torch::Tensor host_weights_;  ///< A CPU copy of `weights_`, defined only after `fit_to`.
};

/// Binary cross-entropy for each label. A class weight multiplies the loss of the rows that have the label.
class MultiLabelProblem final : public Problem {
 public:
  MultiLabelProblem(const Options& options, Setup given)
      : Problem(options, std::move(given)),
        offsets_(register_buffer("offsets", torch::zeros({label_count()}))),
        tuned_(register_buffer("thresholds", initial_thresholds())),
        thresholds_(options.threshold ? torch::full({label_count()}, *options.threshold) : tuned_),
        f1_(add_metric<MultiLabelF1>(thresholds_)) {
    if (options.weighs_classes()) weights_ = register_buffer("class_weights", given_weights());
  }

  void fit_to(const BatchSource& data) override {
    const torch::Tensor positives = targets_in(data).bincount({}, label_count()).to(torch::kFloat64);
    const torch::Tensor odds = positives.clamp_min(1) / (static_cast<double>(data.size()) - positives).clamp_min(1);
    const torch::Tensor weights = options().balances_classes ? 1 / odds : given_weights();
    if (weights_.defined()) weights_.copy_(weights);
    // Start at the prior log-odds, so that a new head does not spend its first steps learning that labels are rare.
    if (setup().has_new_head) offsets_.copy_((odds * weights).log());
  }

  void tune_thresholds() override {
    if (!options().threshold) tuned_.copy_(f1_->best_thresholds());
  }

  [[nodiscard]] std::map<std::string, double> thresholds() const override {
    const Json values = json_of(thresholds_);
    std::map<std::string, double> by_label;
    for (size_t id = 0; id < labels().size(); ++id) by_label[labels()[id]] = values[id];
    return by_label;
  }

  void add_answer(Json& prediction) const override {
    const Json limits = json_of(thresholds_);
    const auto probabilities = prediction.at("probs").get<std::vector<double>>();
    std::vector<size_t> chosen;
    for (size_t id = 0; id < probabilities.size(); ++id) {
      if (probabilities[id] >= limits[id].get<double>()) chosen.push_back(id);
    }
    std::ranges::stable_sort(chosen, std::greater(), [&](size_t id) { return probabilities[id]; });
    Json& names = prediction["labels"] = Json::array();
    for (const size_t id : chosen) names.push_back(labels()[id]);
  }

  [[nodiscard]] std::pair<torch::Tensor, torch::Tensor> folded_layer(const torch::Tensor& weight,
                                                                     const torch::Tensor& bias) const override {
    return {weight, bias + offsets_};
  }

 protected:
  [[nodiscard]] std::map<std::string, torch::Tensor> tensors_from(const torch::Tensor& last_layer) const override {
    const torch::Tensor logits = last_layer + offsets_;
    return {{"logits", logits}, {"probs", logits.sigmoid()}};
  }

  void score(const Ids& target, Output& output) override {
    const torch::Tensor& logits = output.tensors.at("logits");
    const torch::Tensor gold = torch::zeros({logits.numel()}, logits.options())
                                   .index_fill(0, (target.layout->sequences * label_count()) + target.values, 1)
                                   .view_as(logits);
    output.loss = torch::binary_cross_entropy_with_logits(logits, gold, {}, weights_);
    output.weight = static_cast<double>(logits.size(0));
    f1_->update(output.tensors.at("probs"), gold);
  }

 private:
  [[nodiscard]] torch::Tensor initial_thresholds() const {
    std::vector<double> values;
    for (const std::string& label : labels()) {
      values.push_back(setup().thresholds.contains(label) ? setup().thresholds.at(label) : 0.5);
    }
    return torch::tensor(values, torch::kFloat32);
  }

  torch::Tensor offsets_;
  torch::Tensor tuned_;
  torch::Tensor thresholds_;  ///< The `threshold` option for each label, or else an alias of `tuned_`.
  torch::Tensor weights_;
  std::shared_ptr<MultiLabelF1> f1_;
};

/// The mean squared error. The last layer and the loss work on standardized targets, so that one learning rate
/// suits targets in any unit.
class RegressionProblem final : public Problem {
 public:
  RegressionProblem(const Options& options, Setup given)
      : Problem(options, std::move(given)),
        mean_(register_buffer("mean", torch::zeros({1}))),
        deviation_(register_buffer("deviation", torch::ones({1}))),
        scores_(add_metric<RegressionScores>()) {}

  void fit_to(const BatchSource& data) override {
    if (!setup().has_new_head) return;
    const torch::Tensor values = targets_in(data).to(torch::kFloat64);
    const auto deviation = values.std(/*unbiased=*/false).item<double>();
    mean_.copy_(values.mean());
    deviation_.fill_(deviation > 0 ? deviation : 1);
  }

  void add_answer(Json& prediction) const override { prediction["score"] = Json(prediction.at("logits").at(0)); }

  [[nodiscard]] std::pair<torch::Tensor, torch::Tensor> folded_layer(const torch::Tensor& weight,
                                                                     const torch::Tensor& bias) const override {
    return {weight * deviation_, (bias * deviation_) + mean_};
  }

 protected:
  [[nodiscard]] std::map<std::string, torch::Tensor> tensors_from(const torch::Tensor& last_layer) const override {
    return {{"logits", (last_layer * deviation_) + mean_}};
  }

  void score(const Ids& target, Output& output) override {
    const torch::Tensor predicted = output.tensors.at("logits").squeeze(1);
    output.loss = ((predicted - target.values) / deviation_).square().mean();
    output.weight = static_cast<double>(predicted.size(0));
    scores_->update(predicted, target.values);
  }

 private:
  torch::Tensor mean_;
  torch::Tensor deviation_;
  std::shared_ptr<RegressionScores> scores_;
};

}  // namespace

std::shared_ptr<Problem> Problem::make(const Options& options, Setup setup) {
  if (options.type() == ProblemType::multi_label) return std::make_shared<MultiLabelProblem>(options, std::move(setup));
  if (options.type() == ProblemType::regression) return std::make_shared<RegressionProblem>(options, std::move(setup));
  return std::make_shared<SingleLabelProblem>(options, std::move(setup));
}

}  // namespace trainer
