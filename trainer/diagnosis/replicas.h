#pragma once

#include <map>
#include <optional>
#include <set>

#include "trainer/diagnosis/model_view.h"
#include "trainer/diagnosis/usage_policy.h"
#include "trainer/distributed/group.h"

// Keeps the model's replicas on all ranks identical.
namespace trainer {

/// "rank 1" or "ranks 1, 3".
[[nodiscard]] std::string ranks_text(const std::set<int>& ranks);

/// What a rank starts from: a short description of each thing, by its name in a message.
using Inventory = std::map<std::string, std::string>;

/// The names, types and shapes of the parameters and buffers.
[[nodiscard]] Inventory inventory_of(const ModelView& model);

/// `ranks-disagree`, with the first few differences, unless the inventories of all ranks are equal.
[[nodiscard]] std::optional<Diagnostic> find_disagreement(const std::vector<Json>& inventories);

/// Gives all ranks rank 0's parameters and buffers.
void broadcast_state(const ModelView& model, Group& group);
void broadcast_buffers(NamedTensors buffers, Group& group);

/// The type and shape of each tensor, for comparison.
[[nodiscard]] Json shapes_of(const NamedTensors& tensors);
/// Where a buffer's shape differs between the ranks, all take the largest, since a cache must not shrink. Returns the
/// buffers that all ranks have.
[[nodiscard]] NamedTensors agree_on_shapes(NamedTensors buffers, Group& group);

/// An int64 scalar: the sum of the values' bit patterns, so that the least change shows, and a NaN equals itself.
[[nodiscard]] torch::Tensor checksum_of(const torch::Tensor& tensor);
/// A checksum for each parameter, from one host synchronization with `device`.
[[nodiscard]] std::vector<int64_t> checksums_of(const ParameterInfos& parameters, torch::Device device);

/// `replicas-differ` on all ranks, without a cause, unless each parameter has the same checksum on all of them.
[[nodiscard]] std::optional<Diagnostic> find_replica_difference(const ParameterInfos& parameters, int64_t step,
                                                                Group& group);
/// Throws that diagnostic, for a caller that has made the same updates on all ranks.
void check_replicas(const ParameterInfos& parameters, int64_t step, const OptionNames& names, Group& group);

}  // namespace trainer
