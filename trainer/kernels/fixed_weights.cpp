#include "trainer/kernels/fixed_weights.h"

#include <utility>

#include "trainer/kernels/choice.h"

namespace trainer {
namespace {

thread_local FixedWeights* innermost_fixed_weights = nullptr;

}  // namespace

FixedWeights::FixedWeights() : outer_(std::exchange(innermost_fixed_weights, this)), entries_(own_entries_) {}
FixedWeights::FixedWeights(Cache& cache) : outer_(std::exchange(innermost_fixed_weights, this)), entries_(cache) {}
FixedWeights::~FixedWeights() { innermost_fixed_weights = outer_; }

bool FixedWeights::apply_to(const torch::Tensor& weight) {
  return innermost_fixed_weights != nullptr && !at::GradMode::is_enabled() && suits_loops(weight);
}

PackedWeight FixedWeights::packed(const Tensors& weights) {
  decltype(Entry::versions) versions;
  for (const torch::Tensor& weight : weights) versions.emplace_back(weight.const_data_ptr(), weight._version());
  Entry& entry = innermost_fixed_weights->entries_[weights.front().unsafeGetTensorImpl()];
  if (entry.versions == versions) return entry.packed;
  entry = {{}, versions, pack_weight(weights.size() == 1 ? weights.front() : torch::cat(weights))};
  for (const torch::Tensor& weight : weights) entry.weights.insert(entry.weights.end(), {weight, weight.detach()});
  return entry.packed;
}

}  // namespace trainer
