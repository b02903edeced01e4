#include "trainer/diagnosis/trace.h"

#include <ATen/record_function.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <unordered_map>

namespace trainer {
namespace {

/// A bit for each source.
using Taint = std::vector<bool>;

void merge_into(Taint& taint, const Taint& other) {
  for (size_t i = 0; i < other.size(); ++i) taint[i] = taint[i] || other[i];
}

/// Whether an operation takes only the shape, type or device of its argument at `index`.
bool ignores_values(std::string_view operation, size_t index) {
  constexpr auto kShapedByFirst =
      std::to_array<std::string_view>({"aten::size", "aten::stride", "aten::fill_", "aten::zero_"});
  if (index == 0) {
    return operation.ends_with("_like") || operation.starts_with("aten::new_") ||
           std::ranges::find(kShapedByFirst, operation) != kShapedByFirst.end();
  }
  return operation.ends_with("_as") || operation == "aten::to";
}

template <class Visitor>
void for_each_tensor(const c10::IValue& value, const Visitor& visit) {
  if (value.isTensor()) {
    if (value.toTensor().defined() && value.toTensor().has_storage()) visit(value.toTensor());
  } else if (value.isList()) {
    for (const c10::IValue& item : value.toListRef()) for_each_tensor(item, visit);
  }
}

}  // namespace

/// Values are followed by storage, because `.data()` makes an alias without any operation.
class Trace::Recorder {
 public:
  explicit Recorder(const std::vector<at::Tensor>& sources) : read_(sources.size()) {
    for (size_t i = 0; i < sources.size(); ++i) taint_of(sources[i])[i] = true;
    current = this;
    callback_ = at::addThreadLocalCallback(at::RecordFunctionCallback(&on_start, &on_end)
                                               .needsInputs(true)
                                               .needsOutputs(true)
                                               .scopes({at::RecordScope::FUNCTION}));
  }

  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  ~Recorder() {
    at::removeCallback(callback_);
    current = nullptr;
  }

  [[nodiscard]] const Taint& read() const { return read_; }

  Taint& taint_of(const at::Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    return storages_.try_emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl(), Taint(read_.size()))
        .first->second.second;
  }

 private:
  struct Call : at::ObserverContext {
    Taint inputs;
    std::vector<at::Tensor> overwritten;
  };

  /// Only outermost operations count: those inside one would show shape arguments as reads.
  static std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& function) {
    const std::string_view operation = function.name();
    // A custom autograd function is recorded too, and the operations inside it tell more.
    if (current == nullptr || current->inside_ || operation.find("CppNode<") != std::string_view::npos) return nullptr;
    current->inside_ = true;
    auto call = std::make_unique<Call>();
    call->inputs.resize(current->read_.size());
    for (size_t i = 0; i < function.inputs().size(); ++i) {
      for_each_tensor(function.inputs()[i], [&](const at::Tensor& tensor) {
        if (!ignores_values(operation, i)) merge_into(call->inputs, current->taint_of(tensor));
        if (i == 0 && operation.ends_with('_')) call->overwritten.push_back(tensor);
      });
    }
    merge_into(current->read_, call->inputs);
    return call;
  }

  static void on_end(const at::RecordFunction& function, at::ObserverContext* context) {
    if (context == nullptr) return;
    current->inside_ = false;
    const auto& call = *static_cast<const Call*>(context);
    const auto mark = [&](const at::Tensor& tensor) { merge_into(current->taint_of(tensor), call.inputs); };
    for (const c10::IValue& output : function.outputs()) for_each_tensor(output, mark);
    std::ranges::for_each(call.overwritten, mark);
  }

  /// The callbacks are plain functions.
  static inline thread_local Recorder* current = nullptr;

  Taint read_;
  /// The weak pointer keeps a freed storage's address from being used again.
  std::unordered_map<const c10::StorageImpl*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, Taint>> storages_;
  bool inside_ = false;
  at::CallbackHandle callback_ = 0;
};

Trace::Trace(const std::vector<at::Tensor>& sources) : recorder_(std::make_unique<Recorder>(sources)) {}

Trace::~Trace() = default;

std::vector<bool> Trace::read() const { return recorder_->read(); }

std::vector<bool> Trace::sources_of(const at::Tensor& result) const { return recorder_->taint_of(result); }

}  // namespace trainer
