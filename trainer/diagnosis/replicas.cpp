#include "trainer/diagnosis/replicas.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "trainer/base/stable_hash.h"
#include "trainer/base/wording.h"
#include "trainer/diagnosis/parameter_set.h"
#include "trainer/diagnosis/pruning.h"
#include "trainer/distributed/tensor_views.h"

namespace trainer {
namespace {

/// The ranks whose value is not the most common one. In a tie, the lowest rank's counts as right.
std::vector<int> outliers(const std::vector<Json>& values) {
  const auto usual =
      std::ranges::max_element(values, {}, [&](const Json& value) { return std::ranges::count(values, value); });
  std::vector<int> ranks;
  for (size_t rank = 0; rank < values.size(); ++rank) {
    if (values[rank] != *usual) ranks.push_back(static_cast<int>(rank));
  }
  return ranks;
}

}  // namespace

std::string ranks_text(const std::set<int>& ranks) {
  std::vector<std::string> numbers;
  for (const int rank : ranks) numbers.push_back(std::to_string(rank));
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(numbers, ", ");
}

Inventory inventory_of(const ModelView& model) {
  Inventory inventory;
  const auto add = [&](const std::string& name, const torch::Tensor& tensor) {
    inventory[fmt::format("`{}`", name)] =
        fmt::format("{} {}{}", c10::toString(tensor.scalar_type()), c10::str(tensor.sizes()),
                    tensor.requires_grad() ? "" : ", not trainable");
  };
  uint64_t order = stable_hash("");
  for (const ParameterInfo& parameter : model.parameters) {
    add(parameter.name, parameter.tensor);
    order = stable_hash(parameter.name + "\n", order);
  }
  for (const auto& [name, buffer] : model.buffers()) add(name, buffer);
  inventory["the order of the parameters"] = fmt::format("{:016x}", order);
  return inventory;
}

void broadcast_state(const ModelView& model, Group& group) {
  std::vector<torch::Tensor> tensors = tensors_of(model.parameters);
  std::erase_if(tensors, is_pruned);
  group.broadcast(tensors);
  broadcast_buffers(model.buffers(), group);
}

void broadcast_buffers(NamedTensors buffers, Group& group) {
  std::vector<torch::Tensor> tensors;
  for (const auto& [name, buffer] : agree_on_shapes(std::move(buffers), group)) tensors.push_back(buffer);
  group.broadcast(tensors);
}

Json shapes_of(const NamedTensors& tensors) {
  Json shapes = Json::object();
  for (const auto& [name, tensor] : tensors) {
    shapes[name] = {tensor.numel(), tensor.sizes().vec(), static_cast<int>(tensor.scalar_type())};
  }
  return shapes;
}

NamedTensors agree_on_shapes(NamedTensors buffers, Group& group) {
  if (group.size() == 1) return buffers;
  const std::vector<Json> ranks = group.gather(shapes_of(buffers));
  std::erase_if(buffers, [&](const auto& entry) {
    return !std::ranges::all_of(ranks, [&](const Json& shapes) { return shapes.contains(entry.first); });
  });
  for (const auto& [name, buffer] : buffers) {
    std::vector<Json> shapes;
    for (const Json& rank : ranks) shapes.push_back(rank.at(name));
    if (outliers(shapes).empty()) continue;
    const auto largest =
        std::ranges::max_element(shapes, {}, [](const Json& shape) { return shape[0].get<int64_t>(); });
    const auto source = static_cast<int>(largest - shapes.begin());
    if (source != group.rank()) {
      const auto type = static_cast<torch::Dtype>((*largest)[2].get<int>());
      buffer.set_data(torch::empty((*largest)[1].get<std::vector<int64_t>>(), buffer.options().dtype(type)));
    }
    group.broadcast_from(source, {buffer});
  }
  return buffers;
}

std::optional<Diagnostic> find_disagreement(const std::vector<Json>& inventories) {
  constexpr size_t kMostNotes = 5;
  if (outliers(inventories).empty()) return std::nullopt;
  Json all = Json::object();
  for (const Json& inventory : inventories) all.update(inventory);

  Diagnostic diagnostic(Code::ranks_disagree, "");
  std::set<int> odd_ranks;
  for (const auto& [name, any] : all.items()) {
    std::vector<Json> values;
    for (const Json& inventory : inventories) values.emplace_back(inventory.value(name, "absent"));
    const std::vector<int> odd = outliers(values);
    odd_ranks.insert(odd.begin(), odd.end());
    if (odd.empty() || diagnostic.notes.size() == kMostNotes) continue;
    size_t usual = 0;
    while (std::ranges::count(odd, usual) > 0) ++usual;
    diagnostic.with_note(fmt::format("{} is {} on rank {}, but {} on rank {}", name, values[usual].get<std::string>(),
                                     usual, values[static_cast<size_t>(odd.front())].get<std::string>(), odd.front()));
  }
  diagnostic.message =
      fmt::format("the model, config or data of {} differs from that of the other ranks", ranks_text(odd_ranks));
  diagnostic.ranks.assign(odd_ranks.begin(), odd_ranks.end());
  return diagnostic.with_help("build the model in the same way on all ranks, and give them the same files");
}

torch::Tensor checksum_of(const torch::Tensor& tensor) {
  if (tensor.numel() == 0 || is_pruned(tensor)) {
    return torch::zeros({}, torch::dtype(torch::kInt64).device(tensor.device()));
  }
  const torch::Tensor bytes = bytes_of(tensor);
  // A sum in a wider type would copy the tensor.
  if (bytes.numel() % 4 != 0 || bytes.storage_offset() % 4 != 0) return bytes.sum(torch::kInt64);
  return bytes.view(torch::kInt32).sum(torch::kInt32).to(torch::kInt64);
}

std::vector<int64_t> checksums_of(const ParameterInfos& parameters, torch::Device device) {
  if (parameters.empty()) return {};
  std::vector<torch::Tensor> sums;
  for (const ParameterInfo& parameter : parameters) sums.push_back(checksum_of(parameter.tensor).to(device));
  const torch::Tensor host = torch::stack(sums).cpu();
  return {host.const_data_ptr<int64_t>(), host.const_data_ptr<int64_t>() + host.numel()};
}

std::optional<Diagnostic> find_replica_difference(const ParameterInfos& parameters, int64_t step, Group& group) {
  if (group.size() == 1) return std::nullopt;
  const std::vector<Json> checksums = group.gather(checksums_of(parameters, group.device()));

  std::vector<bool> differs(parameters.size());
  std::set<int> odd_ranks;
  for (size_t i = 0; i < parameters.size(); ++i) {
    std::vector<Json> values;
    for (const Json& rank : checksums) values.push_back(rank[i]);
    const std::vector<int> odd = outliers(values);
    odd_ranks.insert(odd.begin(), odd.end());
    differs[i] = !odd.empty();
  }
  if (odd_ranks.empty()) return std::nullopt;
  const ParameterSet set = group_by_component(parameters, differs).front();
  Diagnostic diagnostic =
      set.diagnose(Code::replicas_differ,
                   fmt::format("{} on {} after step {}", set.clause("differs", "differ"), ranks_text(odd_ranks), step),
                   Severity::error);
  diagnostic.ranks.assign(odd_ranks.begin(), odd_ranks.end());
  return diagnostic;
}

void check_replicas(const ParameterInfos& parameters, int64_t step, const OptionNames& names, Group& group) {
  std::optional<Diagnostic> diagnostic = find_replica_difference(parameters, step, group);
  if (!diagnostic) return;
  const bool is_trained =
      std::ranges::find(parameters, diagnostic->parameters.front(), &ParameterInfo::name)->tensor.requires_grad();
  throw Error(diagnostic->with_note("all ranks made the same updates, so the model or a callback writes to it")
                  .with_note("no probe batch wrote to it, so it was not synchronized like a buffer")
                  .with_help(fmt::format("write to it in {}, identically on all ranks{}", names.after_update,
                                         is_trained ? "" : "; or make it a buffer, if it depends on the batch")));
}

}  // namespace trainer
