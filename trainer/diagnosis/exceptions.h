#pragma once

#include <exception>
#include <string>

#include "trainer/base/diagnostic.h"

// Classifies libtorch's exceptions. Some have no type of their own, and can be recognized only by their text.
namespace trainer {

[[nodiscard]] std::string first_line_of_cause(const std::exception& error);
[[nodiscard]] bool is_out_of_memory(const std::exception& error);
/// Whether a GPU kernel has failed. That shows in some later call, and the process cannot use the GPU again.
[[nodiscard]] bool is_device_failure(const std::exception& error);
/// `device-failed`, for such an exception.
[[nodiscard]] Diagnostic diagnose_device_failure(const std::exception& error);
/// Whether autograd found that a saved tensor had been overwritten.
[[nodiscard]] bool is_in_place_error(const std::exception& error);

/// Whether a number was too large for a tensor's type.
[[nodiscard]] bool is_overflow(const std::exception& error);

}  // namespace trainer
