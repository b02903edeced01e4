#include "trainer/diagnosis/probe.h"

#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "trainer/diagnosis/trace.h"
#include "trainer/nn/saved_values.h"

namespace trainer {
namespace {

constexpr size_t kProbeBatches = 8;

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

    std::vector<bool> learns(parameters.size());
    if (output.loss.requires_grad()) {
      const auto gradients = torch::autograd::grad({output.loss}, parameters, {}, false, false, /*allow_unused=*/true);
      for (size_t i = 0; i < learns.size(); ++i) learns[i] = gradients[i].defined();
    }
    learns.push_back(true);  // The last column counts the batches.
    add(kGradients, learns);
  }

  Observations sum(Group& group) {
    group.sum(counts_);
    const auto counts = counts_.accessor<int64_t, 2>();
    const int64_t last = counts.size(1) - 1;
    Observations observations{counts[kGradients][last], {}};
    for (int64_t i = 0; i < last; ++i) {
      observations.usage.push_back({counts[kGradients][i], counts[kRead][i] > 0, counts[kReachesLoss][i] > 0});
    }
    return observations;
  }

 private:
  enum Row : uint8_t { kGradients, kRead, kReachesLoss, kRows };

  void add(Row row, const std::vector<bool>& flags) {
    auto counts = counts_.accessor<int64_t, 2>();
    for (int64_t i = 0; const bool flag : flags) counts[row][i++] += flag ? 1 : 0;
  }

  torch::Tensor counts_;
};

}  // namespace

Observations probe(Model& model, const Parameters& parameters, size_t batch_count,
                   const std::function<Output(size_t)>& forward, Group& group) {
  const SavedValues buffers(model.buffers());
  Tally tally(parameters.size());
  const size_t count = std::min(kProbeBatches, batch_count);
  for (size_t i = 0; i < count; ++i) {
    if (!group.owns(i)) continue;
    group.announce("the probe");
    const size_t index = count == 1 ? 0 : i * (batch_count - 1) / (count - 1);
    tally.observe(tensors_of(parameters), [&] { return forward(index); });
    buffers.restore();
  }
  model.reset_metrics();
  return tally.sum(group);
}

}  // namespace trainer
