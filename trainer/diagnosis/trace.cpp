#include "trainer/diagnosis/trace.h"

#include <algorithm>

#include "trainer/diagnosis/autograd_nodes.h"

namespace trainer {
namespace {

constexpr int kAbsent = -2;
constexpr int kLive = -1;
constexpr const char* kNoGradRegion = "a no-grad region";

/// One uncut path is enough for a gradient.
void merge_flows(std::vector<int>& flows, const std::vector<int>& other) {
  flows.resize(std::max(flows.size(), other.size()), kAbsent);
  for (size_t i = 0; i < other.size(); ++i) {
    if (flows[i] == kAbsent || other[i] == kLive) flows[i] = other[i];
  }
}

bool comes_from_custom_function(const at::Tensor& tensor) {
  return tensor.grad_fn() && is_custom_function(*tensor.grad_fn());
}

}  // namespace

Trace::Trace(const std::vector<at::Tensor>& parameters)
    : read_(parameters.size()),
      lineage_(parameters),
      watch_([this](const Operation& operation) { observe(operation); }) {
  for (size_t i = 0; i < parameters.size(); ++i) {
    Flows& flows = memory_[parameters[i]].flows;
    flows.resize(parameters.size(), kAbsent);
    flows[i] = kLive;
  }
}

void Trace::observe(const Operation& operation) {
  Flows flows;
  for (const at::Tensor& input : operation.inputs) merge_flows(flows, flows_from(input, operation.recorded));
  for (size_t i = 0; i < flows.size(); ++i) read_[i] = read_[i] || flows[i] != kAbsent;
  const Lineage::Position position = lineage_.follow(operation);
  if (position.direct) pass_parameter(flows, position.parameter, operation.recorded);

  for (const at::Tensor& output : operation.outputs) {
    Memory& memory = memory_[output];
    // A detached tensor shares its memory with a live one, so that cut shows only when the alias is used.
    memory.detached = memory.detached || operation.name.starts_with("detach");
    Flows passed = flows;
    if (!output.requires_grad()) {
      sever(passed, operation.name == "to" ? "a cast to integers" : "`" + operation.name + "`", position.parameter);
    }
    merge_flows(memory.flows, passed);
  }
}

Trace::Flows Trace::flows_from(const at::Tensor& input, bool recorded) {
  Memory& memory = memory_[input];
  if (comes_from_custom_function(input)) {  // Its forward pass looked like a no-grad region.
    for (int& flow : memory.flows) {
      if (flow >= 0 && cuts_[static_cast<size_t>(flow)].how == kNoGradRegion) flow = kLive;
    }
  }
  Flows flows = memory.flows;
  if (!recorded) {
    sever(flows, kNoGradRegion, lineage_.last_parameter_in(input));
  } else if (!input.requires_grad()) {
    sever(flows, memory.detached ? "`detach`" : "`.data()`", lineage_.last_parameter_in(input));
  }
  return flows;
}

void Trace::sever(Flows& flows, const std::string& how, int before) {
  if (std::ranges::count(flows, kLive) > 0) std::ranges::replace(flows, kLive, index_of({how, before}));
}

/// The first parameter that cut values meet is the far side of their cut, unless it is still in the no-grad region.
void Trace::pass_parameter(Flows& flows, int parameter, bool recorded) {
  for (int& flow : flows) {
    if (flow < 0 || cuts_[static_cast<size_t>(flow)].after != kNoParameter) continue;
    Cut cut = cuts_[static_cast<size_t>(flow)];
    (!recorded && cut.how == kNoGradRegion ? cut.before : cut.after) = parameter;
    flow = index_of(cut);
  }
}

int Trace::index_of(const Cut& cut) {
  // From the back, since the parameters of one operation ask for the same cut in turn.
  for (size_t i = cuts_.size(); i-- > 0;) {
    if (cuts_[i] == cut) return static_cast<int>(i);
  }
  cuts_.push_back(cut);
  return static_cast<int>(cuts_.size()) - 1;
}

std::vector<Trace::Influence> Trace::influences_on(const at::Tensor& result) {
  std::vector<Influence> influences(read_.size());
  for (size_t i = 0; const int flow : flows_from(result, /*recorded=*/true)) {
    influences[i++] = {flow != kAbsent, flow >= 0 ? std::optional(cuts_[static_cast<size_t>(flow)]) : std::nullopt};
  }
  return influences;
}

}  // namespace trainer
