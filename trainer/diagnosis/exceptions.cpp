#include "trainer/diagnosis/exceptions.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <new>
#include <string_view>

namespace trainer {
namespace {

bool mentions(const std::exception& error, std::initializer_list<std::string_view> phrases) {
  const std::string_view text = error.what();
  return std::ranges::any_of(phrases,
                             [&](std::string_view phrase) { return text.find(phrase) != std::string_view::npos; });
}

}  // namespace

std::string first_line_of_cause(const std::exception& error) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string_view cause = torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
  cause.remove_prefix(std::min(cause.size(), cause.find_first_not_of(kSpaces)));
  cause = cause.substr(0, cause.find('\n'));
  return std::string(cause.substr(0, cause.find_last_not_of(kSpaces) + 1));
}

bool is_out_of_memory(const std::exception& error) {
  // Only the GPU's caching allocator throws a type of its own. A GPU that is already full fails before that, as the
  // context or a library's handle is created.
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         mentions(error,
                  {"DefaultCPUAllocator", "size calculation overflowed", "error: out of memory",
                   "CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED", "ALLOCATION_FAILED", "MemoryError: "});
}

bool is_device_failure(const std::exception& error) {
  return mentions(error, {"CUDA error: ", "CUDA driver error: ", "CUDNN_STATUS_EXECUTION_FAILED"}) &&
         !is_out_of_memory(error);
}

Diagnostic diagnose_device_failure(const std::exception& error) {
  Diagnostic diagnostic(Code::device_failed, "a GPU kernel failed: " + first_line_of_cause(error));
  if (mentions(error, {"no kernel image", "unsupported toolchain"})) {
    return diagnostic.with_help(
        "use a libtorch that has kernels for this GPU; GPUs before Turing need a build for CUDA 12");
  }
  if (mentions(error, {"busy or unavailable", "ECC error"})) {
    return diagnostic.with_help("check the GPU with `nvidia-smi`, and test it with `trainer doctor`");
  }
  return diagnostic.with_help(
      "run again with `CUDA_LAUNCH_BLOCKING=1`, or on the CPU, to stop at the operation itself");
}

bool is_in_place_error(const std::exception& error) { return mentions(error, {"modified by an inplace operation"}); }

bool is_overflow(const std::exception& error) { return mentions(error, {"without overflow"}); }

}  // namespace trainer
