#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "trainer/data/batch.h"
#include "trainer/metrics/metric.h"
#include "trainer/nn/initializers.h"
#include "trainer/nn/regularizer.h"

namespace trainer {

class KernelFallback;

struct TRAINER_API Output {
  /// A scalar. Undefined for a batch without labels.
  torch::Tensor loss;
  /// The loss's share in a step's gradient: the number of rows for a mean over rows, and 1 for a sum.
  /// The loss of a batch of weight 0 is dropped.
  double weight = 0;
  /// Results by name, each [rows, ...].
  std::map<std::string, torch::Tensor> tensors;
};

/// A model sees one batch at a time, and never communicates with other ranks.
class TRAINER_API Model : public Module {
 public:
  static constexpr Kind kKind{"model"};
  using Factory = FactoryOf<Model, const BuildContext&>;

  struct CommonOptions {
    std::optional<InitializerRules> initializer;
    std::optional<RegularizerRules> regularizer;
    std::vector<Spec<OutputMetric>> metrics;

    void describe(Fields& field);
  };

  void adopt(const CommonOptions& options, const BuildContext& context);
  [[nodiscard]] const RegularizerRules& regularizer() const { return regularizer_; }

  /// Computes the loss and updates the metrics, where the batch has labels.
  virtual Output forward(const Batch& batch) = 0;

  /// The names of the losses that `trainer.phases` can choose from, such as a GAN's two.
  [[nodiscard]] virtual std::vector<std::string> phases() const { return {}; }
  /// Replaces `forward` in training if the config has phases. Evaluation always calls `forward`.
  virtual Output forward_phase(const Batch& batch, const std::string& /*phase*/) { return forward(batch); }

  /// Called on all ranks, with 0 first, and in a resumed run again for the earlier epochs. Parameters that it makes
  /// trainable join the gradient reduction automatically.
  virtual void begin_epoch(int64_t /*epoch*/) {}

  /// What `predict` writes: one JSON object for each row. By default, its row of each of the output's tensors.
  [[nodiscard]] virtual std::vector<Json> decode(const Batch& batch, const Output& output) const;

  /// Called on all ranks after each optimizer step, counted from 1, without autograd and with the same random numbers.
  /// A moving average or a constraint that is applied here does not depend on the number of ranks.
  virtual void after_update(int64_t /*step*/) {}

  [[nodiscard]] Scores scores() const;
  void reset_metrics();
  /// The state of each metric, which `merge_metrics` adds to that of another instance.
  [[nodiscard]] Json metric_states() const;
  void merge_metrics(const Json& states);
  /// A distinct name for each of those states, under which a checkpoint keeps it: that of the metric's first score.
  [[nodiscard]] virtual std::vector<std::string> metric_names() const;
  /// Passes a labelled batch's output to the metrics that the config has added.
  void observe(const Batch& batch, const Output& output);

 protected:
  template <class Type>
  std::shared_ptr<Type> register_metric(std::shared_ptr<Type> metric) {
    metrics_.push_back(metric);
    return metric;
  }

 private:
  std::vector<std::shared_ptr<Metric>> metrics_;
  std::vector<std::shared_ptr<OutputMetric>> added_metrics_;
  RegularizerRules regularizer_;
};

void register_basic_classifier(Registry& registry);
void register_simple_tagger(Registry& registry);
void register_crf_tagger(Registry& registry);
void register_pretrained_models(Registry& registry);
void register_transformer_mc(Registry& registry);

/// The tensor as nested lists of numbers, as `Tensor.tolist` gives it.
[[nodiscard]] TRAINER_API Json json_of(const torch::Tensor& tensor);

/// Runs `forward`, or else a named phase, and turns whatever it throws into an `Error` that names the batch's rows.
/// If the model needs second derivatives, the pass is repeated with `PlainKernels`.
[[nodiscard]] Output run_forward(Model& model, const Batch& batch, const std::string& phase = {});
/// As `run_forward`, but `kernels` records the fallback for later calls.
[[nodiscard]] Output run_forward_with(KernelFallback& kernels, Model& model, const Batch& batch,
                                      const std::string& phase = {});

}  // namespace trainer
