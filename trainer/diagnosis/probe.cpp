#include "trainer/diagnosis/probe.h"

#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "trainer/diagnosis/trace.h"
#include "trainer/nn/saved_values.h"

namespace trainer {
namespace {

constexpr size_t kProbeBatches = 8;

std::vector<bool> receivers_of_gradient(const torch::Tensor& loss, const std::vector<torch::Tensor>& parameters) {
  std::vector<bool> receives(parameters.size());
  std::vector<torch::Tensor> trainable = parameters;
  std::erase_if(trainable, [](const torch::Tensor& parameter) { return !parameter.requires_grad(); });
  if (!loss.requires_grad()) return receives;
  const auto gradients = torch::autograd::grad({loss}, trainable, {}, false, false, /*allow_unused=*/true);
  for (size_t i = 0, next = 0; i < parameters.size(); ++i)
    receives[i] = parameters[i].requires_grad() && gradients[next++].defined();
  return receives;
}

/// Counts of batches, as a tensor that can be summed over the ranks.
class Tally {
 public:
  explicit Tally(size_t parameters)
      : counts_(torch::zeros({kRows, static_cast<int64_t>(parameters) + 1}, torch::kInt64)) {}

  void observe(const std::vector<torch::Tensor>& parameters, const std::function<Output()>& forward) {
    std::optional<Trace> trace(std::in_place, parameters);
    const Output output = forward();
    add(kRead, trace->read());
    if (output.weight == 0) return;
    add(kReachesLoss, trace->sources_of(output.loss));
    trace.reset();

    std::vector<bool> learns = receivers_of_gradient(output.loss, parameters);
    learns.push_back(true);  // The last column counts the batches.
    add(kGradients, learns);
  }

  void observe_evaluation(const std::vector<torch::Tensor>& parameters, Model& model, const Batch& batch) {
    const torch::NoGradGuard no_grad;
    const Trace trace(parameters);
    model.eval();
    std::ignore = run_forward(model, batch);
    model.train();
    add(kReadToEvaluate, trace.read());
  }

  Observations sum(Group& group) {
    group.sum(counts_);
    const auto counts = counts_.accessor<int64_t, 2>();
    const int64_t last = counts.size(1) - 1;
    Observations observations{counts[kGradients][last], {}};
    for (int64_t i = 0; i < last; ++i) {
      observations.usage.push_back(
          {counts[kGradients][i], counts[kRead][i] > 0, counts[kReadToEvaluate][i] > 0, counts[kReachesLoss][i] > 0});
    }
    return observations;
  }

 private:
  enum Row : uint8_t { kGradients, kRead, kReadToEvaluate, kReachesLoss, kRows };

  void add(Row row, const std::vector<bool>& flags) {
    auto counts = counts_.accessor<int64_t, 2>();
    for (int64_t i = 0; const bool flag : flags) counts[row][i++] += flag ? 1 : 0;
  }

  torch::Tensor counts_;
};

}  // namespace

Observations probe(Model& model, const Parameters& parameters, const ProbeData& data, Group& group) {
  const SavedValues buffers(model.buffers());
  Tally tally(parameters.size());
  const size_t count = std::min(kProbeBatches, data.training_batches);
  for (size_t i = 0; i < count; ++i) {
    if (!group.owns(i)) continue;
    group.announce("the probe");
    const size_t index = count == 1 ? 0 : i * (data.training_batches - 1) / (count - 1);
    tally.observe(tensors_of(parameters), [&] { return data.run_training_batch(index); });
    buffers.restore();
  }
  for (size_t i = 0; i < data.evaluation_batches.size(); ++i) {
    if (group.owns(i)) tally.observe_evaluation(tensors_of(parameters), model, data.evaluation_batches[i]);
  }
  buffers.restore();
  model.reset_metrics();
  return tally.sum(group);
}

}  // namespace trainer
