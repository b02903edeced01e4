#include "trainer/diagnosis/probe.h"

#include <algorithm>

#include "trainer/diagnosis/pruning.h"
#include "trainer/diagnosis/saved_values.h"

namespace trainer {
namespace {

constexpr size_t kProbeBatches = 8;

Json as_json(const Usage& usage) {
  const Json cut = usage.cut ? Json::array({usage.cut->how, usage.cut->before, usage.cut->after}) : Json();
  return {usage.losses, usage.gradients, usage.read,         usage.read_elsewhere, usage.reaches_loss,
          cut,          usage.trainable, usage.squared_norms};
}

void merge_usage(Usage& usage, const Json& other) {
  usage.losses += other[0].get<int64_t>();
  usage.gradients += other[1].get<int64_t>();
  usage.read = usage.read || other[2];
  usage.read_elsewhere = usage.read_elsewhere || other[3];
  usage.reaches_loss = usage.reaches_loss || other[4];
  usage.trainable = usage.trainable || other[6];
  usage.squared_norms += other[7].get<double>();
  if (const Json& cut = other[5]; !usage.cut && !cut.is_null()) usage.cut = Cut{cut[0], cut[1], cut[2]};
}

/// A forward pass may write to a parameter, switch it on or off, or even give it a gradient.
class SavedParameters {
 public:
  explicit SavedParameters(const ParameterInfos& parameters) : values_(unpruned(parameters)) {
    for (const ParameterInfo& parameter : parameters) {
      flags_.emplace_back(parameter.tensor, parameter.tensor.requires_grad());
    }
  }

  void restore() const {
    values_.restore();
    for (const auto& [tensor, trainable] : flags_) tensor.set_requires_grad(trainable).mutable_grad().reset();
  }

 private:
  static std::vector<torch::Tensor> unpruned(const ParameterInfos& parameters) {
    std::vector<torch::Tensor> tensors = tensors_of(parameters);
    std::erase_if(tensors, is_pruned);
    return tensors;
  }

  SavedValues values_;
  std::vector<std::pair<torch::Tensor, bool>> flags_;
};

class Prober {
 public:
  Prober(const ModelView& model, const std::vector<std::vector<bool>>& phases, const NormFunction& norms)
      : model_(model), parameters_(model.parameters), phases_(phases), norms_(norms), usage_(parameters_.size()) {
    for (const std::vector<bool>& members : phases) {
      for (size_t i = 0; i < usage_.size(); ++i) usage_[i].in_a_phase = usage_[i].in_a_phase || members[i];
    }
  }

  void observe_training(const BatchInfo& batch, size_t phase) {
    std::optional<Trace> trace(std::in_place, tensors_of(parameters_));
    const torch::Tensor loss = batch.forward();
    const std::vector<bool> read = trace->read();
    const auto influences = loss.defined() ? trace->influences_on(loss) : std::vector<Trace::Influence>();
    trace.reset();
    const auto gradients = loss.defined() ? differentiate(loss, batch) : std::vector<torch::Tensor>();

    for (size_t i = 0; i < usage_.size(); ++i) {
      Usage& usage = usage_[i];
      const bool counts = phases_[phase][i] || !usage.in_a_phase;
      if (read[i]) (counts ? usage.read : usage.read_elsewhere) = true;
      if (!counts || !parameters_[i].tensor.requires_grad()) continue;
      usage.trainable = true;
      if (!loss.defined()) continue;
      ++usage.losses;
      if (gradients[i].defined()) {
        ++usage.gradients;
        usage.squared_norms += norms_({gradients[i]}).square().item<double>();
      }
      usage.reaches_loss = usage.reaches_loss || influences[i].reaches;
      if (!usage.cut) usage.cut = influences[i].cut;
    }
  }

  void observe_evaluation(const ForwardPass& forward) {
    const torch::NoGradGuard no_grad;
    const Trace trace(tensors_of(parameters_));
    model_.set_training(false);
    forward();
    model_.set_training(true);
    for (size_t i = 0; i < usage_.size(); ++i) usage_[i].read_elsewhere = usage_[i].read_elsewhere || trace.read()[i];
  }

  std::vector<Usage> merge_ranks(Group& group) const {
    Json own = Json::array();
    std::vector<Usage> merged(usage_.size());
    for (size_t i = 0; i < usage_.size(); ++i) {
      own.push_back(as_json(usage_[i]));
      merged[i].in_a_phase = usage_[i].in_a_phase;
    }
    for (const Json& rank : group.gather(own)) {
      for (size_t i = 0; i < merged.size(); ++i) merge_usage(merged[i], rank[i]);
    }
    return merged;
  }

 private:
  [[nodiscard]] std::vector<torch::Tensor> differentiate(const torch::Tensor& loss, const BatchInfo& batch) const {
    try {
      return gradients_for(loss, parameters_);
    } catch (const std::exception& error) {
      throw Error(diagnose_backward_failure(error, model_, batch));
    }
  }

  const ModelView& model_;
  const ParameterInfos& parameters_;
  const std::vector<std::vector<bool>>& phases_;
  const NormFunction& norms_;
  std::vector<Usage> usage_;
};

}  // namespace

std::vector<Usage> probe_usage(const ModelView& model, const std::vector<std::vector<bool>>& phases,
                               const ProbeData& data, const NormFunction& norms, Group& group) {
  const SavedValues buffers(model.buffers());
  const SavedParameters saved(model.parameters);
  Prober prober(model, phases, norms);
  const size_t count = std::min(kProbeBatches, data.training_batches);
  model.isolate([&] {
    for (size_t i = 0; i < count; ++i) {
      if (!group.owns(i)) continue;
      group.announce("the probe");
      const size_t index = count == 1 ? 0 : i * (data.training_batches - 1) / (count - 1);
      for (size_t phase = 0; phase < phases.size(); ++phase) prober.observe_training(data.batch(index, phase), phase);
      buffers.restore();
    }
    for (size_t i = 0; i < data.evaluations.size(); ++i) {
      if (group.owns(i)) prober.observe_evaluation(data.evaluations[i]);
    }
  });
  buffers.restore();
  saved.restore();
  return prober.merge_ranks(group);
}

}  // namespace trainer
