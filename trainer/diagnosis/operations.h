#pragma once

#include <ATen/core/Tensor.h>

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "trainer/diagnosis/call_site.h"

// Records the tensor operations of any model, with no help from it.
namespace trainer {

/// A tensor operation that has just run.
struct Operation {
  std::string name;                ///< Such as "linear" or "add_".
  std::vector<at::Tensor> inputs;  ///< Without those that give only a shape, type or device.
  std::vector<size_t> arguments;   ///< For each input, the number of the argument that has it.
  std::vector<at::Tensor> outputs;
  bool in_place = false;
  bool overwrites = false;  ///< It is in place, or has an `out` argument.
  bool recorded = false;    ///< Whether autograd was on.
  uint64_t sequence = 0;    ///< The number of the first autograd node that it made, if it made any.
  /// It is the start of a Python `autograd.Function`, without inputs or outputs. The operations inside it follow.
  bool opens_function = false;
  bool in_function = false;
};

/// Calls an observer for each outermost operation of this thread, for its lifetime. It does not see values that leave
/// through `item` or a raw pointer. It may end on any thread, and inside a backward pass.
class OperationWatch {
 public:
  /// Hides this thread's operations from all watches, for its lifetime.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    bool was_inside_;
  };

  explicit OperationWatch(std::function<void(const Operation&)> observe);
  OperationWatch(const OperationWatch&) = delete;
  OperationWatch& operator=(const OperationWatch&) = delete;
  ~OperationWatch();

  /// Ends the watch early. The observer itself may call this.
  void stop() { observe_.reset(); }

 private:
  std::shared_ptr<std::function<void(const Operation&)>> observe_;
};

/// A `T` for each tensor's memory. Values must be followed by storage, since `.data()` creates an alias without any
/// event.
template <class T>
class ByStorage {
 public:
  T& operator[](const at::Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    return entries_.try_emplace(storage.unsafeGetStorageImpl(), storage.getWeakStorageImpl(), T()).first->second.second;
  }

 private:
  /// The weak pointer keeps a freed storage's address from being used again.
  std::unordered_map<const c10::StorageImpl*, std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, T>> entries_;
};

inline constexpr int kNoParameter = -1;

/// Locates operations in the model. libtorch's modules have no hooks, so the place of an operation is the parameter
/// that it takes, or else the last one that went into its inputs.
class Lineage {
 public:
  struct Position {
    int parameter = kNoParameter;
    bool direct = false;  ///< The operation takes the parameter itself.
    CallSite site = {};
  };

  explicit Lineage(const std::vector<at::Tensor>& parameters, CallSiteFinder find_site = nullptr)
      : find_site_(std::move(find_site)) {
    for (int index = 0; const at::Tensor& parameter : parameters) marks_[parameter] = {index++, true, 0};
  }

  /// To be called for each operation, in order.
  Position follow(const Operation& operation) {
    Mark latest;
    for (const at::Tensor& input : operation.inputs) {
      const Mark& mark = marks_[input];
      if (!latest.is_parameter && (mark.is_parameter || mark.time > latest.time)) latest = mark;
    }
    const Mark passed{latest.parameter, false, latest.is_parameter ? ++clock_ : latest.time};
    for (const at::Tensor& output : operation.outputs) {
      if (!marks_[output].is_parameter) marks_[output] = passed;
    }
    return {latest.parameter, latest.is_parameter, find_site_ ? find_site_() : CallSite()};
  }

  [[nodiscard]] int last_parameter_in(const at::Tensor& tensor) { return marks_[tensor].parameter; }

 private:
  struct Mark {
    int parameter = kNoParameter;
    bool is_parameter = false;
    int64_t time = 0;
  };

  CallSiteFinder find_site_;
  ByStorage<Mark> marks_;
  int64_t clock_ = 0;
};

}  // namespace trainer
