#include "trainer/diagnosis/state_writes.h"

#include <fmt/format.h>

#include <algorithm>

#include "trainer/base/wording.h"
#include "trainer/diagnosis/pruning.h"
#include "trainer/diagnosis/replicas.h"

namespace trainer {
namespace {

std::string outcome_of(BufferPolicy buffers, bool are_parameters) {
  if (buffers == BufferPolicy::average) return "each rank writes for its own batches, and then they are averaged";
  if (buffers == BufferPolicy::local && !are_parameters) return "each rank keeps its own, and rank 0's are saved";
  return "after each step all ranks take rank 0's values, so the other ranks' writes are lost";
}

std::string remedy_for(const StateWrite& write, BufferPolicy buffers, const OptionNames& names) {
  if (!write.from_data) {
    return fmt::format("the write does not depend on the batch, so move it to {}, which makes the result exact",
                       names.after_update);
  }
  if (write.applies_gradient) return "add its loss to the model's, and leave its update to the optimizer";
  if (write.is_trained) {
    return fmt::format("if it enforces a constraint, apply that to the whole tensor in {}", names.after_update);
  }
  if (buffers != BufferPolicy::broadcast || !write.is_floating || write.resizes) return "";
  return fmt::format("{} makes the batches of all ranks count", names.average_buffers);
}

}  // namespace

WriteWatch::WriteWatch(const ModelView& model, const StateWrites& earlier) : model_(model) {
  const auto add = [&](const std::string& name, const torch::Tensor& tensor, bool is_parameter) {
    const bool is_compared = !is_parameter || earlier.contains(name);
    before_[name] = {tensor, tensor.detach(),
                     is_compared ? std::optional(checksum_of(tensor).item<int64_t>()) : std::nullopt, is_parameter};
    original_[tensor] = &before_[name];
  };
  for (const ParameterInfo& parameter : model.parameters) {
    if (!is_pruned(parameter.tensor)) add(parameter.name, parameter.tensor, true);
  }
  for (const auto& [name, buffer] : model.buffers()) add(name, buffer, false);
}

void WriteWatch::observe(const Operation& operation) {
  for (const torch::Tensor& input : operation.inputs) is_read_[input] = true;
  for (const torch::Tensor& output : operation.outputs) {
    const Before*& original = original_[output];
    if (operation.name == "to" && !operation.inputs.empty()) original = original_[operation.inputs.front()];
    if (!operation.overwrites) continue;
    ++writes_[output];
    if (original != nullptr && original->is_parameter && original->tensor.grad().defined()) stepped_.insert(original);
    if (original != nullptr && !output.is_alias_of(original->alias)) original = nullptr;
  }
}

std::set<std::string> WriteWatch::read_buffers() {
  std::set<std::string> names;
  for (const auto& [name, before] : before_) {
    if (!before.is_parameter && is_read_[before.alias]) names.insert(name);
  }
  return names;
}

// Uses both operations and checksums. Operations do not show batch normalization's writes, and checksums do not show
// the update of a target network that still equals its source.
StateWrites WriteWatch::finish(Provenance& provenance, std::set<std::string>& put_back) {
  const NamedTensors buffers = model_.buffers();
  StateWrites writes;
  for (const auto& [name, before] : before_) {
    if (!before.is_parameter && !buffers.contains(name)) continue;
    const torch::Tensor& tensor = before.is_parameter ? before.tensor : buffers.at(name);
    const int count =
        writes_[before.alias] + (tensor.is_alias_of(before.alias) || original_[tensor] == &before ? 0 : 1);
    const bool resizes = tensor.sizes() != before.alias.sizes();
    const bool changed = resizes || (before.checksum && before.checksum != checksum_of(tensor).item<int64_t>());
    const bool is_trained = before.is_parameter && tensor.requires_grad();
    if (!changed && is_trained && before.checksum && count > 1) put_back.insert(name);
    if (!changed && (count == 0 || put_back.contains(name))) continue;
    writes[name] = {.is_parameter = before.is_parameter,
                    .is_trained = is_trained,
                    .is_floating = tensor.is_floating_point() || tensor.is_complex(),
                    .from_data = count == 0 || provenance.of(tensor).has_data,
                    .resizes = resizes,
                    .applies_gradient = stepped_.contains(&before)};
  }
  return writes;
}

std::vector<Diagnostic> diagnose_writes(const StateWrites& writes, const ModelView& model, BufferPolicy buffers,
                                        const OptionNames& names) {
  const auto is_statistic = [](const auto& entry) {
    return entry.second.recurs && entry.second.from_data && entry.second.is_floating && !entry.second.is_trained;
  };
  const auto statistic = std::ranges::find_if(writes, is_statistic);
  // By whether they are parameters, and by their remedy.
  std::map<std::pair<bool, std::string>, std::vector<std::string>> groups;
  for (const auto& [name, write] : writes) {
    // An integer such as `num_batches_tracked` is reported together with the running statistics.
    const StateWrite& kind = write.is_floating || statistic == writes.end() ? write : statistic->second;
    if (write.recurs) groups[{kind.is_parameter, remedy_for(kind, buffers, names)}].push_back(name);
  }
  std::vector<Diagnostic> found;
  for (const auto& [key, members] : groups) {
    const auto& [are_parameters, remedy] = key;
    Diagnostic& diagnostic = found.emplace_back(
        model.diagnose(Code::stateful_forward,
                       fmt::format("the forward pass writes to {}, so the result depends on the number of ranks",
                                   quote_all(members, 3))));
    diagnostic.severity = are_parameters ? Severity::warning : Severity::note;
    diagnostic.parameters = members;
    diagnostic.with_note(outcome_of(buffers, are_parameters)).with_help(remedy);
  }
  return found;
}

}  // namespace trainer
