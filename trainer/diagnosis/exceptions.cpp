#include "trainer/diagnosis/exceptions.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <new>
#include <string_view>

namespace trainer {

std::string first_line_of_cause(const std::exception& error) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const auto* torch_error = dynamic_cast<const c10::Error*>(&error);
  std::string_view cause = torch_error != nullptr ? torch_error->what_without_backtrace() : error.what();
  cause.remove_prefix(std::min(cause.size(), cause.find_first_not_of(kSpaces)));
  cause = cause.substr(0, cause.find('\n'));
  return std::string(cause.substr(0, cause.find_last_not_of(kSpaces) + 1));
}

bool is_out_of_memory(const std::exception& error) {
  // The CPU allocator throws a plain c10::Error.
  return dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         std::string_view(error.what()).find("DefaultCPUAllocator") != std::string_view::npos ||
         std::string_view(error.what()).find("size calculation overflowed") != std::string_view::npos;
}

bool is_in_place_error(const std::exception& error) {
  return std::string_view(error.what()).find("modified by an inplace operation") != std::string_view::npos;
}

bool is_overflow(const std::exception& error) {
  return std::string_view(error.what()).find("without overflow") != std::string_view::npos;
}

}  // namespace trainer
