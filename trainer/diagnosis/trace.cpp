#include "trainer/diagnosis/trace.h"

#include <algorithm>

#include "trainer/diagnosis/autograd_nodes.h"

namespace trainer {
namespace {

constexpr int kAbsent = -2;
constexpr int kLive = -1;
constexpr const char* kNoGradRegion = "a no-grad region";
constexpr const char* kInFunction =
    "re-entrant checkpointing or a custom function, none of whose inputs requires a gradient";

/// One uncut path is enough for a gradient.
void merge_flows(std::vector<int>& flows, const std::vector<int>& other) {
  flows.resize(std::max(flows.size(), other.size()), kAbsent);
  for (size_t i = 0; i < other.size(); ++i) {
    if (flows[i] == kAbsent || other[i] == kLive) flows[i] = other[i];
  }
}

}  // namespace

Trace::Trace(const std::vector<at::Tensor>& parameters, CallSiteFinder find_site)
    : read_(parameters.size()),
      lineage_(parameters, std::move(find_site)),
      watch_([this](const Operation& operation) { observe(operation); }) {
  for (size_t i = 0; i < parameters.size(); ++i) {
    Flows& flows = memory_[parameters[i]].flows;
    flows.resize(parameters.size(), kAbsent);
    flows[i] = kLive;
  }
}

void Trace::observe(const Operation& operation) {
  std::vector<int> last_parameters;
  for (const at::Tensor& input : operation.inputs) last_parameters.push_back(lineage_.last_parameter_in(input));
  const Lineage::Position position = lineage_.follow(operation);
  const Span& span = position.site.span;
  if (operation.opens_function) function_span_ = span;

  Flows flows;
  for (size_t i = 0; i < operation.inputs.size(); ++i) {
    merge_flows(flows, flows_from(operation.inputs[i], operation, {"", last_parameters[i], kNoParameter, span}));
  }
  for (size_t i = 0; i < flows.size(); ++i) read_[i] = read_[i] || flows[i] != kAbsent;
  if (position.direct) pass_parameter(flows, position.parameter, operation.recorded);

  for (const at::Tensor& output : operation.outputs) {
    Memory& memory = memory_[output];
    // A detached tensor shares its memory with a live one, so that cut shows only when the alias is used.
    if (operation.name.starts_with("detach")) memory.last_detach = memory.detached[output.unsafeGetTensorImpl()] = span;
    Flows passed = flows;
    if (!output.requires_grad()) {
      const std::string how = operation.name == "to" ? "a cast to integers" : "`" + operation.name + "`";
      sever(passed, {how, position.parameter, kNoParameter, span});
    }
    merge_flows(memory.flows, passed);
  }
}

Trace::Flows Trace::flows_from(const at::Tensor& input, const Operation& operation, Cut here) {
  Memory& memory = memory_[input];
  if (input.grad_fn() && is_custom_function(*input.grad_fn())) {  // Its forward pass looked like a cut.
    const std::string_view seeming = is_python_function(*input.grad_fn()) ? kInFunction : kNoGradRegion;
    for (int& flow : memory.flows) {
      if (flow >= 0 && cuts_[static_cast<size_t>(flow)].how == seeming) flow = kLive;
    }
  }
  Flows flows = memory.flows;
  if (operation.recorded && input.requires_grad()) return flows;

  const auto alias = input.requires_grad() ? memory.detached.end() : memory.detached.find(input.unsafeGetTensorImpl());
  const bool is_alias = alias != memory.detached.end();
  if (is_alias) memory.last_detach = alias->second;  // Its views are not listed.
  if (memory.last_detach && (operation.recorded || (operation.in_function && is_alias))) {
    here.how = "`detach`";
    here.span = *memory.last_detach;
  } else if (operation.recorded) {
    here.how = here.span.file.empty() ? "`.data()`" : "`.data`";
  } else if (operation.in_function) {
    here.how = kInFunction;
    here.span = function_span_;
  } else {
    here.how = kNoGradRegion;
  }
  sever(flows, here);
  return flows;
}

void Trace::sever(Flows& flows, const Cut& cut) {
  if (std::ranges::count(flows, kLive) > 0) std::ranges::replace(flows, kLive, index_of(cut));
}

/// The first parameter that values reach after a cut becomes the cut's `after`, or its `before` if that parameter is
/// still inside the no-grad region.
void Trace::pass_parameter(Flows& flows, int parameter, bool recorded) {
  for (int& flow : flows) {
    if (flow < 0 || cuts_[static_cast<size_t>(flow)].after != kNoParameter) continue;
    Cut cut = cuts_[static_cast<size_t>(flow)];
    const bool is_region = cut.how == kNoGradRegion || cut.how == kInFunction;
    (!recorded && is_region ? cut.before : cut.after) = parameter;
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

Trace::Flows Trace::flows_into(const at::Tensor& result) {
  Operation use;
  use.recorded = true;
  return flows_from(result, use, {"", lineage_.last_parameter_in(result)});
}

std::vector<Trace::Influence> Trace::influences_on(const at::Tensor& result) {
  return influences_of({flows_into(result)});
}

std::vector<Trace::Influence> Trace::influences_of(const std::vector<Flows>& results) const {
  Flows flows;
  for (const Flows& result : results) merge_flows(flows, result);
  std::vector<Influence> influences(read_.size());
  for (size_t i = 0; const int flow : flows) {
    influences[i++] = {flow != kAbsent, flow >= 0 ? std::optional(cuts_[static_cast<size_t>(flow)]) : std::nullopt};
  }
  return influences;
}

}  // namespace trainer
