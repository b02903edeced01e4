#include "trainer/diagnosis/operations.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace trainer {
namespace {

/// Whether an operation takes only the shape, type or device of its argument at `index`.
bool ignores_values(std::string_view operation, size_t index) {
  constexpr auto kShapedByFirst = std::to_array<std::string_view>({"size", "stride", "fill_", "zero_"});
  if (index > 0) return operation.ends_with("_as") || operation == "to";
  return operation.ends_with("_like") || operation.starts_with("new_") ||
         std::ranges::count(kShapedByFirst, operation) > 0;
}

/// The fake and functional tensors with which `torch.compile` runs a model have no values.
bool has_memory(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kStandIns({c10::DispatchKey::Python, c10::DispatchKey::Functionalize});
  return tensor.defined() && tensor.has_storage() && !tensor.key_set().has_any(kStandIns);
}

/// Whether `torch.compile` is tracing. An observer's own operations would then be faked too.
bool is_compiling() {
  return c10::impl::TorchDispatchModeTLS::get_mode(c10::impl::TorchDispatchModeKey::FAKE).has_value();
}

void collect_tensors(const c10::IValue& value, std::vector<at::Tensor>& tensors) {
  if (value.isTensor()) {
    if (has_memory(value.toTensor())) tensors.push_back(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) collect_tensors(item, tensors);
  }
}

struct Call : at::ObserverContext {
  Operation operation;
};

// libtorch's callbacks are plain functions.
thread_local std::vector<std::weak_ptr<std::function<void(const Operation&)>>> observers;
thread_local at::CallbackHandle callback = 0;
/// The backward pass in which `callback` was added, or -1. Autograd undoes a removal in any other.
thread_local int callback_task = -1;
/// Set during an operation. Nested operations are skipped, since they would show shape arguments as reads.
thread_local bool inside = false;
thread_local int open_functions = 0;

/// Returns whether any observer is left.
bool remove_ended_observers() {
  std::erase_if(observers, [](const auto& observer) { return observer.expired(); });
  if (observers.empty() && callback != 0 && callback_task == torch::autograd::get_current_graph_task_id()) {
    at::removeCallback(std::exchange(callback, 0));
  }
  return !observers.empty();
}

/// The observers may run operations of their own.
void notify_observers(const Operation& operation) {
  inside = true;
  const auto leave = c10::make_scope_exit([] { inside = false; });
  for (const auto& observer : std::vector(observers)) {
    if (const auto observe = observer.lock()) (*observe)(operation);
  }
}

/// A record without a namespace is not an operation: it is a Python function, or a region such as a compiled one.
std::unique_ptr<at::ObserverContext> on_region_start(std::string_view name) {
  if (!c10::GradMode::is_enabled() || name.find(' ') != std::string_view::npos) return nullptr;
  auto call = std::make_unique<Call>();
  call->operation.name = name;
  call->operation.recorded = call->operation.opens_function = true;
  call->operation.sequence = at::sequence_number::peek();
  notify_observers(call->operation);
  ++open_functions;
  return call;
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& function) {
  if (inside || !remove_ended_observers() || is_compiling()) return nullptr;
  const std::string_view name = function.name();
  const size_t separator = name.find("::");
  if (separator == std::string_view::npos) return on_region_start(name);
  inside = true;
  auto call = std::make_unique<Call>();
  Operation& operation = call->operation;
  operation.name = name.starts_with("aten::") || name.starts_with("trainer::") ? name.substr(separator + 2) : name;
  operation.in_function = open_functions > 0;
  operation.in_place = name.ends_with('_') && !name.ends_with("__");
  const bool changes_flags = operation.name == "requires_grad_" || operation.name == "detach_";
  const std::string_view overload = function.overload_name();
  operation.overwrites = (operation.in_place && !changes_flags) || overload == "out" || overload.ends_with("_out");
  operation.recorded = c10::GradMode::is_enabled();
  operation.sequence = at::sequence_number::peek();
  for (size_t i = 0; i < function.inputs().size(); ++i) {
    if (!ignores_values(operation.name, i)) collect_tensors(function.inputs()[i], operation.inputs);
    operation.arguments.resize(operation.inputs.size(), i);
    if (i == 0 && operation.in_place) collect_tensors(function.inputs()[i], operation.outputs);
  }
  return call;
}

void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
  if (context == nullptr) return;
  Operation& operation = static_cast<Call*>(context)->operation;
  if (operation.opens_function) {
    --open_functions;
    return;
  }
  for (const c10::IValue& output : function.outputs()) {
    if (!operation.in_place) collect_tensors(output, operation.outputs);
  }
  notify_observers(operation);
}

}  // namespace

OperationWatch::OperationWatch(std::function<void(const Operation&)> observe)
    : observe_(std::make_shared<std::function<void(const Operation&)>>(std::move(observe))) {
  if (!remove_ended_observers()) inside = false;
  observers.emplace_back(observe_);
  if (callback != 0) return;
  callback_task = torch::autograd::get_current_graph_task_id();
  callback = at::addThreadLocalCallback(at::RecordFunctionCallback(&on_start, &on_end)
                                            .needsInputs(true)
                                            .needsOutputs(true)
                                            .scopes({at::RecordScope::FUNCTION}));
}

OperationWatch::Pause::Pause() : was_inside_(std::exchange(inside, true)) {}

OperationWatch::Pause::~Pause() { inside = was_inside_; }

// Where this cannot remove the callback, the thread's next operation does.
OperationWatch::~OperationWatch() {
  stop();
  remove_ended_observers();
}

}  // namespace trainer
