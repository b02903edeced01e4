#pragma once

#include <torch/types.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "trainer/base/diagnostic.h"

// Calls into the package `trainer_host`. The interpreter starts with the first call, and is never finalized. Any
// thread may call, and the process may fork between calls: each call acquires and releases the GIL.
namespace trainer::python {

/// An exception raised by Python code. A `RefusalError` of `trainer_host` is thrown as an `Error` instead.
class PythonError : public std::runtime_error {
 public:
  explicit PythonError(const Json& error);

  /// Points `diagnostic` at the innermost line of the user's code, and adds the frames.
  void add_frames(Diagnostic& diagnostic) const;

 private:
  std::shared_ptr<const Json> error_;
};

/// A Python object, which lives as long as any copy of this.
class Object {
 public:
  /// `handle` is the integer that a call returned for the object.
  explicit Object(const Json& handle);

  /// The method gets `objects` before the other `arguments`.
  Json call(const char* method, const std::vector<Json>& arguments = {},  // NOLINT(modernize-use-nodiscard)
            const std::vector<Object>& objects = {}) const;
  [[nodiscard]] int64_t handle() const { return *handle_; }

 private:
  std::shared_ptr<const int64_t> handle_;
};

/// Like `Object::call`, for a function in a module of `trainer_host`.
Json call_host(const char* module, const char* function, const std::vector<Json>& arguments = {},
               const std::vector<Object>& objects = {});

/// The tensor at `address`, which must come from this thread's last call: Python keeps only that result alive.
[[nodiscard]] torch::Tensor tensor_from(const Json& address);
[[nodiscard]] Json address_of(const torch::Tensor& tensor);

/// The exception that Python code raised inside a backward pass, if any. Autograd's own exception has no Python frames.
[[nodiscard]] std::optional<PythonError> take_pending_error();

/// Returns `action()`. A `PythonError` from it becomes an `Error` that begins with `subject`, as in "the reader".
template <class Action>
decltype(auto) explaining(Code code, const std::string& subject, const Action& action) {
  try {
    return action();
  } catch (const PythonError& error) {
    Diagnostic diagnostic(code, subject + " failed: " + error.what());
    error.add_frames(diagnostic);
    throw Error(diagnostic);
  }
}

}  // namespace trainer::python
