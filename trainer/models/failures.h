#pragma once

#include "trainer/models/model.h"

namespace trainer {

/// Explains what a pass over `batch` threw: `pruned-parameters`, `out-of-memory`, `device-failed`, or else
/// `fallback`. The last note has the batch's rows.
/// `out-of-memory` has no place yet, since only the caller knows which batch size was used.
[[nodiscard]] Diagnostic diagnose_exception(const std::exception& error, Code fallback, const Model& model,
                                            const Batch& batch);

/// Runs the batch's rows one by one on `device`, and adds a note on the first that fails, unless all do. With a
/// `cause`, only a failure with that first line counts. Returns whether it added a note.
bool name_failing_row(const Batch& batch, torch::Device device, const std::function<void(const Batch&)>& forward,
                      const std::optional<std::string>& cause, Diagnostic& diagnostic);

/// Returns `action()`, which is the forward pass over `batch` or reads its results. Its failure becomes an `Error`.
template <class Action>
auto explaining_failure(const Model& model, const Batch& batch, const Action& action) {
  try {
    return action();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(diagnose_exception(error, Code::forward_failed, model, batch));
  }
}

}  // namespace trainer
